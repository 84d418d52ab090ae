"""What every part of the pipeline is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from specvigil.common.quantities import Quantity
from specvigil.daemon.measurement import Measurement


class Processor(ABC):
    """Does one thing to each measurement."""

    @abstractmethod
    def process(self, measurement: Measurement) -> None:
        """Change the measurement in place."""

    def process_all(self, measurements: Sequence[Measurement]) -> None:
        """Do the same to many, in order. A processor may do that faster than one by one."""
        for measurement in measurements:
            self.process(measurement)

    def quantities(self) -> Mapping[str, Sequence[Quantity]]:
        """The values that it adds, by the name of the model that they are published under."""
        return {}
