"""The core of `auto` by itself, for work that needs hundreds of fits."""

from collections.abc import Iterator

from affectkit.models.auto import Auto, Expert
from affectkit.models.auto.views import View


class JointRidge(Auto):
    """Ridge models of all blocks together, with no RBF kernel.

    Only the narrowest block has models of its own, which find an effect at a single electrode.
    """

    def _experts(self, view: View) -> Iterator[Expert]:
        if view is min(self.views, key=lambda one: len(one.mean)):
            yield self._expert([view], single_columns=True)
