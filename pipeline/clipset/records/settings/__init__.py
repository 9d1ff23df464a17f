"""The settings in params.yaml."""

from clipset.records.settings.dataset import CustomLicense, Dataset, Hub, Media, Side, Task
from clipset.records.settings.source import Crop, SourceSettings, Window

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
