"""Keeps the server's nodes in step with the station's variables."""

from collections.abc import Iterable
from typing import cast

from asyncua import ua
from asyncua.common.node import Node
from asyncua.server.server import Server
from asyncua.ua.status_codes import StatusCodes

from specvigil.daemon.outputs.opcua.variables import Content, Variable
from specvigil.daemon.records import now

NAMESPACE = "urn:specvigil"
UNITS_NAMESPACE = "http://www.opcfoundation.org/UA/units/un/cefact"
# The common codes of UNECE Recommendation 20, from which OPC UA makes a unit's number.
UNIT_CODES = {
    "ppm": "59", "ppb": "61", "%": "P1", "mg/m³": "GP", "mg/m3": "GP", "MJ/m³": "JM", "MJ/m3": "JM",
    "Pa": "PAL", "kPa": "KPA", "mbar": "MBR", "bar": "BAR", "°C": "CEL", "K": "KEL",
    "mg": "MGM", "g": "GRM", "kg": "KGM",
}  # fmt: skip
# In the order of their codes, as the companion specification for devices names them.
HEALTH_NAMES = ("NORMAL", "FAILURE", "CHECK_FUNCTION", "OFF_SPEC", "MAINTENANCE_REQUIRED")
TYPES = {
    "number": ua.VariantType.Double,
    "text": ua.VariantType.String,
    "health": ua.VariantType.Int32,
    "boolean": ua.VariantType.Boolean,
}


class Nodes:
    """The nodes in the station's namespace. Use it on the server's event loop."""

    def __init__(self, server: Server, namespace: int) -> None:
        self._server, self._namespace = server, namespace
        self._folders: dict[tuple[str, ...], Node] = {(): server.nodes.objects}
        self._shown: dict[Variable, tuple[Node, Content]] = {}

    async def show(self, variables: Iterable[tuple[Variable, Content]]) -> None:
        """Add, write and remove nodes, until they match the variables."""
        by_identifier = {"/".join(variable.path): (variable, held) for variable, held in variables}
        wanted = dict(by_identifier.values())
        for variable in self._shown.keys() - wanted.keys():
            node, _ = self._shown.pop(variable)
            await self._write(node, variable, Content(None, "BadNodeIdUnknown", None))
            await node.delete(recursive=True)
        for variable, content in wanted.items():
            node, shown = self._shown.get(variable) or (await self._add(variable), None)
            if content != shown:
                await self._write(node, variable, content)
                self._shown[variable] = node, content

    async def _write(self, node: Node, variable: Variable, content: Content) -> None:
        empty = content.value is None
        data = ua.DataValue(
            ua.Variant() if empty else ua.Variant(content.value, TYPES[variable.kind]),
            ua.StatusCode(getattr(StatusCodes, content.status)),
            SourceTimestamp=cast(ua.DateTime | None, content.time),
            ServerTimestamp=cast(ua.DateTime, now()),
        )
        await self._server.write_attribute_value(node.nodeid, data)

    def _names(self, identifier: str, name: str) -> tuple[ua.NodeId, ua.QualifiedName]:
        namespace = ua.Int16(self._namespace)
        return ua.StringNodeId(ua.String(identifier), namespace), ua.QualifiedName(name, namespace)

    async def _folder(self, path: tuple[str, ...]) -> Node:
        if path not in self._folders:
            parent = await self._folder(path[:-1])
            # The last slash keeps it apart from a value of the same name.
            names = self._names("/".join(path) + "/", path[-1])
            self._folders[path] = await parent.add_folder(*names)
        return self._folders[path]

    async def _add(self, variable: Variable) -> Node:
        folder, identifier = await self._folder(variable.path[:-1]), "/".join(variable.path)
        kind = TYPES[variable.kind]
        names = self._names(identifier, variable.path[-1])
        node = await folder.add_variable(*names, ua.get_default_value(kind), kind)
        # No client may read that default as a good value.
        await self._write(node, variable, Content(None, "BadWaitingForInitialData", None))
        if variable.unit:
            await self._describe(node, identifier, "EngineeringUnits", _unit(variable.unit))
        if variable.kind == "health":
            texts = [ua.LocalizedText(name) for name in HEALTH_NAMES]
            await self._describe(node, identifier, "EnumStrings", texts)
        return node

    async def _describe(self, node: Node, identifier: str, name: str, value: object) -> None:
        node_id, _ = self._names(f"{identifier}/{name}", name)
        await node.add_property(node_id, ua.QualifiedName(name, 0), value)


def _unit(unit: str) -> ua.EUInformation:
    code = UNIT_CODES.get(unit)
    number = int.from_bytes(code.encode()) if code else -1
    return ua.EUInformation(UNITS_NAMESPACE, number, ua.LocalizedText(unit), ua.LocalizedText(unit))
