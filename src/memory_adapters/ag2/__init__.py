"""Memory for classic AutoGen: the `ConversableAgent` of `import autogen`."""

from memory_adapters.core.extras import require_extra

require_extra("ag2", "autogen")

from memory_adapters.ag2.capability import BecomerCapability

__all__ = ["BecomerCapability"]
