"""YODA's and Pythia's own modules, as independent truth. `support.oracle` runs this in their Python."""

import json
import sys
from pathlib import Path


def yoda_scatters(file):
    """Each object as YODA makes a scatter of it: for each point the centres, then each axis's two errors."""
    import yoda

    found = {}
    for name, item in yoda.readYODA(file).items():
        scatter = item.mkScatter()
        found[name] = {
            "type": item.type(),
            "dimension": scatter.dim(),
            "axes": list(getattr(item, "axisConfig", list)()),
            "points": list(scatter.serializeContent()),
        }
    return found


def yoda_band(file, path):
    import yoda

    scatter = yoda.readYODA(file)[path]
    columns = scatter.xMins(), scatter.xMaxs(), scatter.yVals(), scatter.yMins(), scatter.yMaxs()
    return [list(column) for column in columns]


def yoda_entries(file, path):
    import yoda

    return yoda.readYODA(file)[path].numEntries()


def pythias_settings(xmldoc, card, names):
    import pythia8

    pythia = pythia8.Pythia(xmldoc, False)
    assert pythia.readFile(card)
    return [pythia.settings.parm(name) for name in names]


def pythias_partons(xmldoc, card, events):
    """Pythia's events after the shower, as the text of a HepMC2 file with one vertex an event."""
    import pythia8

    pythia = pythia8.Pythia(xmldoc, False)
    for line in [*card.splitlines(), "HadronLevel:all = off", "Random:setSeed = on", "Random:seed = 2"]:
        pythia.readString(line)
    assert pythia.init()
    lines = ["HepMC::Version 2.06.11", "HepMC::IO_GenEvent-START_EVENT_LISTING"]
    for number in range(events):
        assert pythia.next()
        record = [pythia.event[line] for line in range(pythia.event.size())]
        final = [entry for entry in record if entry.isFinal()]
        lines += [f"E {number} -1 0 0 0 0 0 1 1 2 0 1 1", "U GEV MM", "C 1 0", f"V -1 0 0 0 0 0 2 {len(final)} 0"]
        for code, p in enumerate([record[1], record[2], *final], 1):
            flows = [f"{index} {tag}" for index, tag in ((1, p.col()), (2, p.acol())) if tag]
            status_and_end = "1 0 0 0" if p.isFinal() else "4 0 0 -1"
            motion = f"{p.px()} {p.py()} {p.pz()} {p.e()} {p.m()}"
            lines.append(" ".join([f"P {code} {p.id()} {motion} {status_and_end} {len(flows)}", *flows]))
    return "\n".join([*lines, "HepMC::IO_GenEvent-END_EVENT_LISTING", ""])


if __name__ == "__main__":
    question, exchange = sys.argv[1], Path(sys.argv[2])
    exchange.write_text(json.dumps(globals()[question](*json.loads(exchange.read_text())), default=float))
