"""A site as its one writer holds it: the store, and the gallery that mirrors it."""

from functools import cached_property

import numpy as np

from appliance.app.site import Site
from appliance.arrays import Vectors
from appliance.recognition.bundle import REINSTALL, Bundle
from appliance.recognition.gallery import Gallery
from appliance.store.biometrics import PackedTemplate


def pack(template: Vectors) -> dict[str, bytes]:
    return {expert: vector.astype("<f4").tobytes() for expert, vector in template.items()}


def unpack(template: PackedTemplate) -> Vectors:
    return {expert: np.frombuffer(packed, "<f4") for expert, packed in template.items()}


class SiteState:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.config = site.config()
        self.store = site.store()

    def close(self) -> None:
        self.store.database.close()

    @cached_property
    def bundle(self) -> Bundle:
        return Bundle.open(self.site.bundle_path(self.store.bundle), REINSTALL)

    @cached_property
    def gallery(self) -> Gallery:
        settings = self.config.recognition
        gallery = Gallery(self.bundle.design, settings.risk, settings.claim_risk)
        for person, template in self.store.biometrics.templates(self.store.bundle):
            gallery.put(person, unpack(template))
        return gallery

    def template(self, person: int) -> Vectors:
        return unpack(dict(self.store.biometrics.templates(self.store.bundle, person)).get(person, {}))

    def refresh(self, person: int) -> None:
        """Bring a loaded gallery in line with what is now stored for this person."""
        if "gallery" in vars(self):
            self.gallery.remove(person)
            if template := self.template(person):
                self.gallery.put(person, template)

    def reload(self) -> None:
        """Forget the bundle and the gallery, after a change to all of them."""
        for name in ("bundle", "gallery"):
            vars(self).pop(name, None)
