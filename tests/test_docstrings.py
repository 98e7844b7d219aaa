"""Every public name documents its parameters, attributes and an example, and has a signature."""

import dataclasses
import functools
import inspect
import operator
import re

import pytest
from helpers import run_python

import botsieve as bs

PUBLIC_NAMES = [*bs.__all__, *(f"plot.{name}" for name in bs.plot.__all__)]


def parse_sections(obj):
    _, *parts = re.split(r"(?m)^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(obj.__doc__ or ""))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def get_documented_names(obj, section):
    """Return the names that have a described entry in `section` of the docstring."""
    headings = re.findall(r"(?m)^([^\s:][^:\n]*).*\n +\S", parse_sections(obj).get(section, ""))
    return {name.strip("*\\ ") for heading in headings for name in heading.split(",")}


def find_example_errors(obj):
    example = parse_sections(obj).get("Examples", "")
    if ">>> " not in example or "+SKIP" in example:
        yield "has no example that runs"


def find_function_errors(function):
    yield from find_example_errors(function)
    signature = inspect.signature(function)
    if differing := get_documented_names(function, "Parameters") ^ (
        signature.parameters.keys() - {"self"}
    ):
        yield f"Parameters and the signature differ in {sorted(differing)}"
    if signature.return_annotation not in (None, "None") and "Returns" not in parse_sections(
        function
    ):
        yield "has no Returns"


def find_class_errors(cls):
    yield from find_example_errors(cls)
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    expected = {field.name for field in fields if not field.name.startswith("_")}
    for name, member in inspect.getmembers(cls):
        if name.startswith("_"):
            continue
        if inspect.isfunction(member) or inspect.ismethod(member):
            yield from (f"{name}() {error}" for error in find_function_errors(member))
        # `help()` already shows a property that has its own docstring.
        elif isinstance(member, property | functools.cached_property) and not member.__doc__:
            expected.add(name)
    if missing := expected - get_documented_names(cls, "Attributes"):
        yield f"Attributes lacks {sorted(missing)}"


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_public_name_is_documented(name):
    obj = operator.attrgetter(name)(bs)
    errors = list(find_class_errors(obj) if inspect.isclass(obj) else find_function_errors(obj))
    assert not errors, f"{name}: {'; '.join(errors)}"


def test_signatures_do_not_import_optional_libraries():
    script = """
        import inspect, operator, sys
        import botsieve as bs

        for name in sys.argv[1:]:
            obj = operator.attrgetter(name)(bs)
            members = vars(obj).values() if inspect.isclass(obj) else [obj]
            for function in filter(inspect.isfunction, members):
                inspect.signature(function)
        print({"distributed", "igraph", "matplotlib", "networkx", "pandas"} & set(sys.modules))
    """
    assert run_python(script, *PUBLIC_NAMES) == "set()\n"
