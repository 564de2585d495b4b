"""Upgrades of a model file's JSON, one version at a time. None may import a stored class."""

from topyro.storage.migrations import to_version_2, to_version_3
from topyro.storage.migrations.steps import Json

_STEPS_FROM = {1: to_version_2.STEPS, 2: to_version_3.STEPS}

FORMAT_VERSION = max(_STEPS_FROM) + 1


def upgrade(manifest: Json) -> Json:
    """`manifest` as the present version would have written it. The argument is not changed."""
    for version in range(manifest["format_version"], FORMAT_VERSION):
        for step in _STEPS_FROM[version]:
            manifest = step(manifest)
    return manifest | {"format_version": FORMAT_VERSION}
