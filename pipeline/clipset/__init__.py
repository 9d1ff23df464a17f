"""Turn source video into eval-only datasets on the Hugging Face Hub."""

__version__ = "0.1.0"
