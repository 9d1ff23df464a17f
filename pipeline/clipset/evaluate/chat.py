"""The names with which a command calls a model. Their code is in `clipset.models`."""

from clipset.models.client import Chat, Outcome
from clipset.models.media import CONTEXT_ADVICE
from clipset.models.messages import Request
from clipset.models.server import Server

__all__ = ["CONTEXT_ADVICE", "Chat", "Outcome", "Request", "Server"]
