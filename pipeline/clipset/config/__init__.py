"""The settings in params.yaml."""

from clipset.config.dataset import CustomLicense, Dataset, Hub, Media, Side, Task
from clipset.config.source import Crop, SourceSettings, Window

__all__ = [
    "Crop",
    "CustomLicense",
    "Dataset",
    "Hub",
    "Media",
    "Side",
    "SourceSettings",
    "Task",
    "Window",
]
