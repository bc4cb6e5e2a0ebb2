"""Foundry's queries, and the stand-in's answers, against GitHub's published schema."""

import json
from datetime import datetime
from functools import cache

import graphql
import pytest

from foundry_gh.github.documents import definitions

SCALARS = {"Int": int, "Boolean": bool}


@pytest.fixture(scope="module")
def schema(octokit):
    published = json.loads((octokit / "graphql-schema/schema.json").read_text())
    return graphql.build_client_schema(published.get("data", published), assume_valid=True)


@pytest.fixture
def queries(toured):
    return [(request.body, request.answer) for request in toured.requests if request.path == "/graphql"]


parse = cache(graphql.parse)


def test_the_tour_calls_every_function_and_sends_every_definition(toured, queries):
    assert [name for name, calls in toured.calls.items() if not calls] == []
    names = {part.name.value for sent, _ in queries for part in parse(sent["query"]).definitions}
    # Replies, resolutions and labels are only ever sent several to a mutation.
    assert names == set(definitions()) - {"Reply", "Resolve", "CreateLabel"} | {"Together"}


def test_every_operation_is_valid_and_uses_nothing_deprecated(schema, queries):
    rules = [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]
    for query in {sent["query"] for sent, _ in queries}:
        assert [error.message for error in graphql.validate(schema, parse(query), rules)] == [], query


def test_every_variable_is_declared_and_of_its_type(schema, queries):
    for sent, _ in queries:
        declared = parse(sent["query"]).definitions[0].variable_definitions
        assert set(sent["variables"]) <= {one.variable.name.value for one in declared}
        assert not isinstance(graphql.get_variable_values(schema, declared, sent["variables"]), list), sent


def test_the_stand_ins_answers_fit_the_schema(schema, queries):
    for sent, answer in queries:
        operation, *fragments = parse(sent["query"]).definitions
        root = schema.get_root_type(operation.operation)
        checker = Checker(schema, {fragment.name.value: fragment for fragment in fragments})
        assert checker.faults(answer["data"], root, operation.selection_set, operation.name.value) == []


class Checker:
    def __init__(self, schema, fragments):
        self.schema, self.fragments = schema, fragments

    def faults(self, value, kind, selections, path):
        if value is None:
            return [f"{path} may not be null"] if graphql.is_non_null_type(kind) else []
        kind = graphql.get_nullable_type(kind)
        if graphql.is_list_type(kind):
            return [fault for item in value for fault in self.faults(item, kind.of_type, selections, path)]
        if graphql.is_enum_type(kind):
            return [] if value in kind.values else [f"{path}: {value!r} is no {kind}"]
        if graphql.is_scalar_type(kind):
            if kind.name == "DateTime":
                datetime.fromisoformat(value)
            return [] if type(value) is SCALARS.get(kind.name, str) else [f"{path}: {value!r} is no {kind}"]
        faults = [f"{path}: no {kind} has just the fields {sorted(value)}"]
        for one in self.schema.get_possible_types(kind) if graphql.is_abstract_type(kind) else [kind]:
            fields = dict(self.fields(one, selections))
            if set(fields) == set(value) and value.get("__typename", one.name) == one.name:
                fields.pop("__typename", None)
                faults = [
                    fault
                    for key, field in fields.items()
                    for fault in self.faults(
                        value[key], one.fields[field.name.value].type, field.selection_set, f"{path}.{key}"
                    )
                ]
                if not faults:
                    break
        return faults

    def fields(self, kind, selections):
        for selection in selections.selections:
            if selection.kind == "field":
                yield (selection.alias or selection.name).value, selection
                continue
            fragment = self.fragments[selection.name.value] if selection.kind == "fragment_spread" else selection
            if graphql.is_type_sub_type_of(self.schema, kind, self.schema.get_type(fragment.type_condition.name.value)):
                yield from self.fields(kind, fragment.selection_set)
