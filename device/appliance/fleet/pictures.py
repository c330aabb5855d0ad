"""Carrying pictures of attempts to the head. Each side keeps only those that its own config asks for."""

from contextlib import closing

from appliance.app.log.pictures import keep_picture, picture_of, with_picture_marks
from appliance.app.state import SiteState
from appliance.fleet.messages import Pictures, ReadPictures

ENTRIES_AT_ONCE = 500
PAGE_BYTES = 300_000


def pictures_at_door(shared: SiteState, asked: ReadPictures) -> Pictures:
    with closing(_own_connection(shared)) as state:
        query = "SELECT sequence FROM log WHERE sequence > ? AND sequence <= ? ORDER BY 1 LIMIT ?"
        sequences = [each for (each,) in state.store.database.run(query, [asked.after, asked.through, ENTRIES_AT_ONCE])]
        jpegs: dict[str, bytes] = {}
        for entry in with_picture_marks(state, list(state.store.log.read(sequences, str))):
            if entry.has_picture and (jpeg := picture_of(state, entry.id)):
                jpegs[entry.id] = jpeg
                if sum(map(len, jpegs.values())) > PAGE_BYTES:
                    return Pictures(jpegs=jpegs, through=entry.sequence or asked.through)
    return Pictures(jpegs=jpegs, through=sequences[-1] if len(sequences) == ENTRIES_AT_ONCE else asked.through)


def keep_at_head(shared: SiteState, door: str, pictures: Pictures) -> None:
    """A door can give a picture only to an entry of its own."""
    with closing(_own_connection(shared)) as state:
        for identity, jpeg in pictures.jpegs.items():
            query = "SELECT sequence FROM log WHERE id = ? AND door != 'door' AND door = ?"
            sequences = [each for (each,) in state.store.database.run(query, [identity, door])]
            for entry in state.store.log.read(sequences, str):
                keep_picture(state, entry, jpeg)


def _own_connection(shared: SiteState) -> SiteState:
    state = SiteState(shared.site)
    state.config = shared.config
    return state
