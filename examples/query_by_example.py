"""Find the eruptions most like a patch: python examples/query_by_example.py ARCHIVE PATCH"""

import sys

import imgret

hits = imgret.Archive.open(sys.argv[1]).query(like=[sys.argv[2]], k=10, group="event")
for hit in hits:
    heat = f"{hit.hot_area:9,.0f} m2 hot"
    print(f"{hit.rank:2}  {hit.distance:5.2f}  {hit.date}  {heat}  {hit.scene}")
imgret.export(hits, "hits.png")
