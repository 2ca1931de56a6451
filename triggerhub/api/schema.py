"""OpenAPI, from the same declarations that validate the requests."""

import re
from functools import cache
from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension, OpenApiSerializerExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ComponentIdentity, ResolvedComponent

from triggerhub.values.settings import Settings
lazy from triggerhub.api.errors import Problem


class Generator(SchemaGenerator):
    """The document is the same for every caller and takes up to a second to make, so it is made once."""

    def get_schema(self, request: Any = None, public: bool = False) -> Any:
        return _document()


@cache
def _document() -> Any:
    return SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]


class Schema(AutoSchema):
    def _is_list_view(self, serializer: Any = None) -> bool:
        return (
            self.method == "GET" and hasattr(self.view, "listed") and getattr(serializer, "__name__", "") != "Problem"
        )

    def get_response_serializers(self) -> Any:
        return {200: self.view.record, "default": Problem}  # type: ignore[attr-defined]

    def get_operation_id(self) -> str:
        words = re.findall(r"[a-z]+", self.path.removeprefix("/api/v1").replace("{id}", "one"))
        return "_".join([self.method.lower(), *words])


class Pydantic(OpenApiSerializerExtension):  # type: ignore[no-untyped-call]
    target_class = "pydantic.BaseModel"
    match_subclasses = True
    priority = 1

    def get_name(self, auto_schema: AutoSchema, direction: Any) -> str:
        return str(self.target.__name__)

    def get_identity(self, auto_schema: AutoSchema, direction: Any) -> Any:
        return ComponentIdentity(self.target.__name__)  # type: ignore[no-untyped-call]

    def map_serializer(self, auto_schema: AutoSchema, direction: Any) -> Any:
        model = self.target
        mode = "validation" if issubclass(model, Settings) else "serialization"
        schema = model.model_json_schema(ref_template="#/components/schemas/{model}", mode=mode)
        for name, part in schema.pop("$defs", {}).items():
            component = ResolvedComponent(name, ResolvedComponent.SCHEMA, part, ComponentIdentity(name))  # type: ignore[no-untyped-call]
            auto_schema.registry.register_on_missing(component)
        return schema


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "triggerhub.api.authentication.Bearer"
    match_subclasses = True
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class LoginScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "triggerhub.api.authentication.Login"
    name = "login"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "apiKey", "in": "cookie", "name": "sessionid"}
