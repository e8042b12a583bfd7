"""The core of `auto` by itself, for work that needs hundreds of fits."""

from collections.abc import Collection, Iterator

from affectkit.models.auto import Auto, Expert
from affectkit.models.auto.views import View


class JointRidge(Auto):
    """Ridge models of all blocks together, with none for each block and no RBF kernel."""

    def _experts(self, view: View) -> Iterator[Expert]:
        return iter(())

    def _experts_of(self, inputs: Collection[str]) -> list[Expert]:
        views = [view for view in self.views if view.input in inputs]
        return [self._expert(views, single_columns=True)] if views else []
