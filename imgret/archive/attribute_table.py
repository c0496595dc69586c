"""The user's own facts about scenes."""

from dataclasses import dataclass

from imgret.archive.database import Database


@dataclass(frozen=True)
class AttributeTable:
    _database: Database

    def by_name(self) -> dict[str, dict[str, str]]:
        """Every value, by the attribute's name and then by the scene's key."""
        table: dict[str, dict[str, str]] = {}
        for key, name, value in self._database.rows("SELECT key, name, value FROM attributes"):
            table.setdefault(name, {})[key] = value
        return table

    def put(self, key: str, name: str, value: str) -> None:
        self._database.put("attributes", {"key": key, "name": name, "value": value})

    def hand_over(self, old_key: str, new_key: str) -> None:
        """What the new scene already has, it keeps."""
        query = "UPDATE OR IGNORE attributes SET key = ? WHERE key = ?"
        self._database.rows(query, new_key, old_key)
