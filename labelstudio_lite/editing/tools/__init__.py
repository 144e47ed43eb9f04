"""A class for each tool. It takes pointer events in image coordinates, shows a preview, and gives an outcome."""

from labelstudio_lite.editing.tools.assisted import AssistedTool
from labelstudio_lite.editing.tools.base import Tool
from labelstudio_lite.editing.tools.polygon import HoleTool, PolygonTool
from labelstudio_lite.editing.tools.rectangle import AreaTool, BoxTool
from labelstudio_lite.editing.tools.rotated import RotatedTool
from labelstudio_lite.editing.tools.row import RowTool
from labelstudio_lite.editing.tools.select import SelectTool

TOOLS: tuple[type[Tool], ...] = (
    SelectTool,
    BoxTool,
    RotatedTool,
    PolygonTool,
    AssistedTool,
    HoleTool,
    RowTool,
    AreaTool,
)

__all__ = ["TOOLS", "SelectTool", "Tool"]
