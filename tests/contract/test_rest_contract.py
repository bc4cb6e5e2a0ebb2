"""The REST calls, and the stand-in's answers, against GitHub's OpenAPI description."""

import json
import re

import jsonschema
import pytest

from tests.standin.rest import ROUTES


@pytest.fixture(scope="module")
def api(octokit):
    return json.loads((octokit / "openapi/generated/api.github.com.json").read_text())


@pytest.fixture(scope="module")
def calls(api, toured):
    """Each request with its documented operation and the parameters in its path."""

    templates = sorted((path for path in api["paths"] if path.startswith("/repos/")), key=lambda path: path.count("{"))

    def documented(request):
        for template in templates:
            found = re.fullmatch(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", template.replace("-", "_")), same(request.path))
            if found and request.method.lower() in api["paths"][template]:
                return api["paths"][template][request.method.lower()], found.groupdict()
        pytest.fail(f"GitHub has no {request.name}")

    def same(path):
        return path.replace("-", "_")

    rest = [request for request in toured.requests if not request.path.startswith(("/graphql", "/logs/"))]
    return [(request, *documented(request)) for request in rest]


def resolved(api, node):
    while "$ref" in node:
        *_, section, name = node["$ref"].split("/")
        node = api["components"][section][name]
    return node


def faults(api, schema, value, path, *, whole):
    """Stricter than JSON Schema, since a field must be documented. Unless `whole`, fields may be left out."""
    schema = resolved(api, schema)
    if value is None and schema.get("nullable"):
        return []
    if options := schema.get("oneOf") or schema.get("anyOf"):
        return min((faults(api, option, value, path, whole=whole) for option in options), key=len)
    if parts := [resolved(api, part) for part in schema.get("allOf", [])]:
        schema = {"type": "object", "properties": {k: v for part in parts for k, v in part["properties"].items()}}
    kept = ["type", "enum", "maxLength", *(["required"] if whole else [])]
    validator = jsonschema.Draft4Validator({key: schema[key] for key in kept if key in schema})
    found = [f"{path}: {error.message}" for error in validator.iter_errors(value)]
    if not found and isinstance(value, list):
        return [
            fault for item in value[:5] + value[-5:] for fault in faults(api, schema["items"], item, path, whole=whole)
        ]
    for key, item in value.items() if not found and isinstance(value, dict) else ():
        field = schema.get("properties", {}).get(key)
        found += faults(api, field, item, f"{path}.{key}", whole=whole) if field else [f"{path}.{key} is undocumented"]
    return found


def test_the_tour_visits_every_endpoint_of_the_stand_in(calls):
    visited = {(request.method, request.path.split("/", 4)[4]) for request, *_ in calls}
    for method, pattern, *_ in ROUTES:
        assert any(verb == method and pattern.fullmatch(path) for verb, path in visited), (method, pattern)


def test_every_request_has_the_documented_parameters_and_body(api, calls):
    for request, operation, in_path in calls:
        assert not operation.get("deprecated"), request
        declared = {one["name"]: one for one in (resolved(api, one) for one in operation["parameters"])}
        given = in_path | request.query
        assert {name for name, one in declared.items() if one.get("required")} <= set(given) <= set(declared), request
        for name, text in given.items():
            schema = declared[name]["schema"]
            assert faults(api, schema, int(text) if schema.get("type") == "integer" else text, name, whole=True) == []
        if request.body or operation.get("requestBody", {}).get("required"):
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            assert faults(api, schema, request.body, request.name, whole=True) == []


def test_every_answer_has_a_documented_status_and_fields_of_the_documented_types(api, calls):
    for request, operation, _ in calls:
        response = resolved(api, operation["responses"][str(request.status)])
        if request.status < 300:
            schema = response["content"]["application/json"]["schema"]
            assert faults(api, schema, request.answer, request.name, whole=False) == []
