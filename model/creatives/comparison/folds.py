"""Splits a table so that no fold can learn another's campaigns or texts by heart."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.model_selection import GroupKFold

from model.creatives.words import plain
from model.estimates.arrays import Ints, numbered
from schemas.creatives import Creative
from schemas.errors import UserError

_FOLDS = 5


def separate_folds(creatives: Sequence[Creative]) -> list[tuple[Ints, Ints]]:
    """Training and test rows for each fold. Campaigns that share a text, whatever its case or width, stay together."""
    campaigns, campaign = numbered(c.campaign_id for c in creatives)
    texts, text = numbered((plain(c.title), plain(c.description or "")) for c in creatives)
    size = len(campaigns) + len(texts)
    links = sparse.coo_array((np.ones(len(text)), (campaign, len(campaigns) + text)), (size, size))
    groups, group = sparse.csgraph.connected_components(links, directed=False)
    if groups < _FOLDS:
        raise UserError(
            f"Cross-validation needs {_FOLDS} shown campaigns that share no text, and the table has {groups}."
        )
    return list(GroupKFold(_FOLDS).split(campaign, groups=group[campaign]))
