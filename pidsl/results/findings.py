"""What a job noticed, as data. `present.findings` turns it into the notes of a result."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Finding(NamedTuple):
    topic: str
    facts: Mapping[str, Any]

    @classmethod
    def of(cls, topic: str, **facts: Any) -> "Finding":
        return cls(topic, facts)
