"""The refusals that several methods share."""

from topyro.models.specs import DiscModel, Model
from topyro.models.transforms import (
    BlockTransform,
    DirichletTransform,
    FixedTransform,
    LearnedTransform,
)

FIXED_TRANSFORMS = (BlockTransform, FixedTransform)


def require_transform(method: object, model: Model, supported: tuple[type, ...]) -> None:
    """Refuse a DiscLDA whose transform `method` cannot fit, and name a method that can."""
    if not isinstance(model, DiscModel) or isinstance(model.topic_transform, supported):
        return
    transform = model.topic_transform
    if isinstance(transform, LearnedTransform):
        reason, cure = "whose T maximises log p(y | w)", "MonteCarloEM()"
    elif isinstance(transform, DirichletTransform):
        reason, cure = "whose T has a posterior", "Gibbs() or topyro.SVI()"
    elif isinstance(transform, FIXED_TRANSFORMS):
        reason, cure = "whose T is fixed", "VariationalEM() or topyro.Gibbs()"
    else:
        reason, cure = "which is not built in", "SVI()"
    name = getattr(transform, "__name__", type(transform).__name__)
    raise ValueError(
        f"{type(method).__name__} cannot fit {name}, {reason}. Use inference=topyro.{cure}."
    )
