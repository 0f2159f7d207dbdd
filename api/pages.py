"""The shape of every listing."""

from pydantic import BaseModel


class Page[Item](BaseModel):
    items: list[Item]
    total: int
