"""Every public name and command, with its arguments, as plain data."""

import inspect

import topyro
from topyro.cli import command_line

MODULES = (topyro, topyro.models, topyro.diagnostics, topyro.interpret)


def public_interface():
    """From each name to one "name kind default" for each of its arguments."""
    found = {"topyro.datasets.load_scipy_docstrings": topyro.datasets.load_scipy_docstrings}
    for module in MODULES:
        found |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    for name, value in list(found.items()):
        if inspect.isclass(value):
            found |= {f"{name}.{member}": getattr(value, member) for member in _members(value)}
    described = {name: _arguments(value) for name, value in found.items()}
    for name, command in command_line.commands.items():
        described[f"topyro {name}"] = [line for p in command.params for line in _flags(p)]
    return described


def _members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("topyro")]
    names = {name for base in ours for name in vars(base)}
    public = (name for name in names if name == "__call__" or not name.startswith("_"))
    # scikit-learn generates the `set_..._request` methods.
    return sorted(name for name in public if not name.endswith("_request"))


def _arguments(value):
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        f"{p.name} {p.kind.name} {'required' if p.default is p.empty else repr(p.default)}"
        for p in parameters
    ]


def _flags(parameter):
    info = parameter.to_info_dict()
    kind = "POSITIONAL_OR_KEYWORD" if info["param_type_name"] == "argument" else "KEYWORD_ONLY"
    takes = "switch" if info.get("is_flag") else f"takes-{info['nargs']}"
    names = [f"{name}:{takes}" for name in info["opts"] + info["secondary_opts"]]
    names += [f"{info['opts'][-1]}={choice}" for choice in info["type"].get("choices", ())]
    first = f"{names[0]} {kind} {'required' if info['required'] else 'optional'}"
    return [first, *(f"{name} KEYWORD_ONLY optional" for name in names[1:])]
