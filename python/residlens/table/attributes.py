"""What is known of each site: a table of attributes, the columns that are constant within sites, and coordinates."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.columns import as_frame, how_to_give, matching
from residlens.table.drivers import driver_values, unusable
from residlens.table.values import categories

_COORDINATES = (("longitude", "latitude"), ("lon", "lat"), ("long", "lat"), ("easting", "northing"), ("x", "y"))


def coordinate_columns(names: Iterable[str]) -> Iterator[list[str]]:
    """Each pair of columns that is named as east and north usually are, as in ``lon`` or ``gauge_lon``."""
    known = {name.strip().lower(): name for name in names}
    for east, north in _COORDINATES:
        for lower in (one for one in known if one == east or one.endswith(f"_{east}")):
            if (other := lower.removesuffix(east) + north) in known:
                yield [known[lower], known[other]]


def constant_at_sites(drivers: pd.DataFrame, sites: pd.Categorical) -> pd.DataFrame:
    """By site, the columns that have one value at each. With sites that were seen once, nothing tells them apart."""
    groups = drivers.groupby(pd.Index(sites, name="site"), observed=True)
    if groups.ngroups < 2 or groups.size().median() < 2:
        return pd.DataFrame(index=pd.Index([], name="site"))
    head = drivers.iloc[: groups.size().iloc[0]]  # The first site rules most columns out at once.
    names = [name for name in drivers if head[name].nunique() <= 1 and groups[name].nunique().max() <= 1]
    return groups[names].first().rename(index=str)


def by_site(attributes: Any, site: str | None) -> pd.DataFrame:
    """The attributes, indexed by the sites' labels as text. These come from the site column, or else the index."""
    if site is None:
        raise ResidlensError(f"attributes need a table with sites. Name their column with {how_to_give('site')}.")
    attributes = as_frame(attributes)
    named = matching(attributes.columns, site) or matching(attributes.columns, "site")
    if not named and isinstance(attributes.index, pd.RangeIndex):
        raise ResidlensError(f"The attributes have no column {site!r}. Give them one, with a row for each site.")
    labels = pd.Index(categories(attributes[named[0]] if named else attributes.index.to_series()), name="site")
    attributes = attributes.drop(columns=named).set_axis(labels.astype(object))[labels.notna()]
    if attributes.index.has_duplicates:
        again = attributes.index[attributes.index.duplicated()][0]
        raise ResidlensError(f"The attributes have more than one row for site {again!r}. Keep one for each site.")
    return attributes


def usable(attributes: pd.DataFrame, table: pd.DataFrame, site: str) -> tuple[pd.DataFrame, dict[str, str]]:
    """The attributes that can be drivers of ``table``, and why the others cannot."""
    sites = categories(table[site]).categories
    if not sites.isin(attributes.index).any():
        raise ResidlensError(
            f"No site of the table, such as {sites[0]!r}, is among those of the attributes, such as "
            f"{attributes.index[0]!r}. Write the labels alike, with any leading zeros."
        )
    if both := [name for name in attributes if matching(table.columns, name)]:
        raise ResidlensError(f"{both[0]!r} is a column of both the table and the attributes. Rename or drop one.")
    reasons = {name: unusable(driver_values(column, str(name), [])) for name, column in attributes.items()}
    set_aside = {str(name): reason for name, reason in reasons.items() if reason}
    return attributes.drop(columns=list(set_aside)), set_aside


def with_attributes(table: pd.DataFrame, attributes: pd.DataFrame | None, site: str | None) -> pd.DataFrame:
    """``table`` with each attribute that it lacks. A site that is not among the attributes gets missing values."""
    found = matching(table.columns, site) if site else []
    if attributes is None or not found:
        return table
    sites = categories(table[found[0]])
    known = attributes.reindex([*sites.categories, None])
    lacking = [name for name in attributes if not matching(table.columns, name)]
    return table.assign(**{name: known[name].array.take(sites.codes) for name in lacking})
