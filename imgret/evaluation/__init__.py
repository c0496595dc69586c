"""Scoring rankings against annotations: protocols, measures and typed results.

The words that this package uses:

- An *item* is what gets ranked: a tile, a scene or an annotated object.
- A *topic* is one label, with its queries and every item's grade.
- A *system* gives each item a distance from a query.
- A *measure* scores one ranking. A *metric* is only ever a kind of distance.
- A *group* is the items and queries that share a site, or another column that is held out.

`run.py` is the way in.
"""
