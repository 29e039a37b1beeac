"""Water temperature along a reach, from its heat budget. docs/stream-heat.md gives the equations."""

from residlens.models.heat.model import StreamHeat

stream_heat = StreamHeat()

__all__ = ["StreamHeat", "stream_heat"]
