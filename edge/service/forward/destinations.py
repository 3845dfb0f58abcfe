"""Where the configuration says that events go."""

from collections.abc import Iterator

from edge.service.config import Config
from edge.service.forward.courier import Destination
from edge.service.forward.settings import Target


def destinations(config: Config) -> Iterator[tuple[str, Target, Destination]]:
    """None connects yet. Their libraries are slow to load, so only those in use are."""
    if config.mqtt:
        from edge.service.forward.mqtt import Broker

        yield "mqtt", config.mqtt, Broker(config.mqtt, config.node)
    for name, webhook in config.webhooks.items():
        from edge.service.forward.webhook import Receiver

        yield f"webhook {name}", webhook, Receiver(webhook)
