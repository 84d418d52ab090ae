"""A Bruker FTIR that OPUS runs by itself, through the folder that OPUS saves to."""

from specvigil.drivers.folder import FolderFollower, FolderSettings


class OpusFolder(FolderFollower[FolderSettings]):
    schema = FolderSettings

    def wants(self, name: str) -> bool:
        return "." in name and name.rpartition(".")[2].isdecimal()  # sample.0, sample.1, ...
