"""The order of the fields in the UI's form for a run."""

from typing import Annotated, Any

from pydantic import GetJsonSchemaHandler

from downslope.config.settings import Settings

_USUAL_FIELDS = ("source", "target", "features", "exclude", "name", "accept", "score", "output")


class _UsualFieldsFirst:
    """Gives each field the `position` by which the UI sorts its form."""

    def __get_pydantic_json_schema__(self, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core_schema)
        fields = handler.resolve_ref_schema(schema)["properties"]
        for position, name in enumerate(dict.fromkeys([*_USUAL_FIELDS, *fields])):
            fields[name]["position"] = position
        return schema


SettingsForm = Annotated[Settings, _UsualFieldsFirst()]
"""The type of a flow's `settings` parameter."""
