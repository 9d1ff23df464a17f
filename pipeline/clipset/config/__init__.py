"""The settings in params.yaml."""

from clipset.config.dataset import CustomLicense, Dataset, Hub, Media, Side, Task
from clipset.config.source import Crop, RemoteFilesSource, RemoteSource, Source, Window

__all__ = [
    "Crop", "CustomLicense", "Dataset", "Hub", "Media", "RemoteFilesSource", "RemoteSource", "Side",
    "Source", "Task", "Window",
]  # fmt: skip
