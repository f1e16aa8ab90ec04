"""Nested, typed settings, read from YAML and addressed by dotted names."""

import difflib
import os
from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from saliency_ros.errors import ConfigError

_MAX_FILE_BYTES = 1 << 20
_MAX_NODES = 20_000
_ROS_SECTION = "ros__parameters"

_Self = TypeVar("_Self", bound="Settings")


class Settings(BaseModel):
    """A group of settings, which may hold further groups."""

    # A process uses few of these classes, so each is built when it is first needed.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def fields(cls) -> dict[str, FieldInfo]:
        """Every setting's definition, by dotted name."""
        found: dict[str, FieldInfo] = {}
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Settings):
                found |= {f"{name}.{key}": each for key, each in field.default.fields().items()}
            else:
                found[name] = field
        return found

    def values(self) -> dict[str, Any]:
        """Every setting's value, by dotted name."""
        return {name: reduce(getattr, name.split("."), self) for name in self.fields()}

    @classmethod
    def from_sources(
        cls: type[_Self],
        path: str | os.PathLike[str] | None,
        overrides: Mapping[str, Any] | None,
        defaults: Mapping[str, Any] | None = None,
    ) -> _Self:
        """The class's defaults, then `defaults`, then the file at `path`, then `overrides`."""
        fields = cls.fields()
        values = cls().values() | dict(defaults or {})
        if path is not None:
            values.update(read_file(Path(path).expanduser(), fields))
        values.update(_dotted(overrides or {}))
        nested: dict[str, Any] = {}
        for name, value in values.items():
            if name not in fields:
                if value is None and any(key.startswith(f"{name}.") for key in fields):
                    continue  # A heading whose settings are all commented out.
                raise ConfigError(_unknown(name, list(fields)))
            if isinstance(value, bool) and fields[name].annotation in (int, float):
                raise ConfigError(f"{name} should be a number, not {str(value).lower()}")
            *groups, key = name.split(".")
            reduce(lambda into, group: into.setdefault(group, {}), groups, nested)[key] = value
        try:
            return cls.model_validate(nested)
        except ValidationError as error:
            raise ConfigError(cls._explain(error)) from error

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        fault = error.errors()[0]
        name = ".".join(part for part in fault["loc"] if isinstance(part, str))
        reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if name not in cls.fields():
            return reason
        if (bounds := limits(cls.fields()[name])) and "than" in reason:
            reason = f"should be from {bounds[0]:g} to {bounds[1]:g}"
        return f"{name} {reason}, not {fault['input']!r:.80}"


def option(default: Any, description: str) -> Any:
    """Declares a setting."""
    return Field(default=default, description=description)


def number(default: float, within: tuple[float, float], description: str) -> Any:
    """Declares a setting that has a least and a greatest value."""
    return Field(default=default, ge=within[0], le=within[1], description=description)


def limits(field: FieldInfo) -> tuple[float, float] | None:
    """A number's least and greatest value."""
    found = {
        key: getattr(m, key) for m in field.metadata for key in ("ge", "le") if hasattr(m, key)
    }
    return (found["ge"], found["le"]) if len(found) == 2 else None


def parse_assignment(text: str) -> tuple[str, Any]:
    """The name and the value in `KEY=VALUE`. A value stays text unless it is a [list]."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise ConfigError(f"--set takes KEY=VALUE, not {text!r}")
    if value.startswith("[") and value.endswith("]"):
        return name, [item.strip(" '\"") for item in value[1:-1].split(",") if item.strip()]
    return name, value


def read_file(path: Path, known: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in a YAML file by dotted name.

    In a ROS parameters file, sections and names that belong to nodes alone are passed over.
    """
    try:
        with path.open("rb") as file:
            text = file.read(_MAX_FILE_BYTES + 1)
        if len(text) > _MAX_FILE_BYTES:
            raise ConfigError("a configuration is at most 1 MB")
        document = yaml.load(text, _Loader) or {}
        if not isinstance(document, dict):
            raise ConfigError("expected lines of the form `key: value`")
        return _from_ros_sections(_dotted(document), known)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error
    except (yaml.YAMLError, ConfigError, RecursionError) as error:
        raise ConfigError(f"{path}: {' '.join(str(error).split())}") from error


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise ConfigError(f"line {key.start_mark.line + 1} repeats {key.value!r}")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _dotted(nested: Mapping[Any, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for count, (name, value) in enumerate(_walk(nested, "")):
        if count > _MAX_NODES:  # YAML aliases can make a small file endless.
            raise ConfigError(f"more than {_MAX_NODES} entries")
        if name in values:
            raise ConfigError(f"{name} is set twice")
        if not isinstance(value, Mapping):
            values[name] = value
    return values


def _walk(nested: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        yield f"{prefix}{key}", value
        if isinstance(value, Mapping):
            yield from _walk(value, f"{prefix}{key}.")


def _from_ros_sections(values: dict[str, Any], known: Mapping[str, Any]) -> dict[str, Any]:
    sections: dict[str, dict[str, Any]] = {}
    for full_name, value in values.items():
        node, marker, name = full_name.partition(f".{_ROS_SECTION}.")
        if marker and name.partition(".")[0] not in _NODE_ONLY:
            sections.setdefault(node, {})[name] = value
    if not any(_ROS_SECTION in name.split(".") for name in values):
        return values
    shared = sections.pop("/**", {})
    ours = [node for node, names in sections.items() if "saliency" in node or names.keys() & known]
    ours = [node for node in ours if "saliency" in node] or ours
    if len(ours) > 1:
        raise ConfigError(f"it configures several nodes ({', '.join(ours)}); keep one")
    return shared | (sections[ours[0]] if ours else {})


_NODE_ONLY = {
    "use_sim_time",
    "qos_overrides",
    "autostart",
    "image_transport",
    "pathway",
    "patience",
}


def _unknown(name: str, known: list[str]) -> str:
    within = [key for key in known if key.startswith(f"{name}.") or key.endswith(f".{name}")]
    close = within or difflib.get_close_matches(name, known, n=1)
    return f"unknown setting {name!r}" + (f"; did you mean {' or '.join(close)}?" if close else "")
