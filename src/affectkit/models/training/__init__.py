"""The one trainer. A network joins it by subclassing `model.NetworkModel`."""
