"""The usual causes of what a diagnosis found. They are leads: nothing here is shown by the record."""

import re
from typing import TYPE_CHECKING

from residlens.symptoms.changes import OF_THE_DRIFT

if TYPE_CHECKING:
    from residlens.diagnosis.result import Diagnosis

# By symptom: what it is called, its causes in a flow or another amount, and its causes in a temperature or a level.
_OF_SYMPTOMS = {
    "offset": (
        "the offset",
        "baseflow, groundwater exchange, abstractions or discharges, and the zero of the rating curve",
        "the boundary and initial values, and the sensor's calibration or datum",
    ),
    "scale": (
        "the scale",
        "units, the catchment area, the rating curve, and the totals of precipitation and evaporation",
        "units, and the size of the main input",
    ),
    "timing": (
        "the timing",
        "time stamps and zones, then routing",
        "time stamps and zones, then travel time and inertia",
    ),
    "damping": (
        "the damping",
        "routing, recession rates, the split of quick and slow flow, and whether one series is a longer mean",
        "depth, mixing and exchange rates, and whether one series is a longer mean",
    ),
    "seasonal_timing": (
        "the seasons' timing",
        "snow, the soil's capacity and slow groundwater",
        "heat storage, depth, ice and stratification",
    ),
    "drift": (
        "the drift",
        "a changing rating curve, land use, abstractions or forcing, and a warm-up that is too short",
        "a drifting sensor, a change in the forcing, and a warm-up that is too short",
    ),
}
_OF_DRIVERS = {
    r"snow|swe|melt|freez|ice": ("snow and melt", "ice and snowmelt"),
    r"rain|prec|prcp|^p$|^pr$": ("the rain data, and how the soil turns rain into runoff", "inflows during rain"),
    r"^p?et|evap": ("evaporation and the soil's drying", "evaporative cooling"),
    r"short|solar|sun|^sw|rad": ("evaporation and melt", "shading, albedo and the absorption of sunlight"),
    r"canopy|longwave": ("evaporation and melt", "the longwave balance, and the canopy's shade"),
    r"air|^t(as|mean|emp)?$": ("evaporation and, near freezing, snow", "the exchange of heat with the air"),
    r"wind|humid": ("evaporation", "the wind function, evaporative cooling and mixing"),
    r"^depth": ("mixing, and exchange with the bed", "mixing, the thermocline and the extinction of light"),
    r"^season": ("evaporation, snow, and seasonal abstractions", "shade, stratification, ice and groundwater"),
    r"^hour": ("daily melt, evaporation and releases", "shading, and the time stamps"),
}


def what_to_look_at(d: "Diagnosis", symptoms: list[str], drivers: list[str], extremes: list[str]) -> list[str]:
    """One finding, or none. It covers the symptoms, drivers and scores that the other findings name."""
    leads = ["the gauge's record and flags, for the suspect stretches"] * bool(len(d.suspect))
    if (d.one_offs["kind"] == "shift").any() and "drift" not in symptoms:
        leads.append("what changed on those dates, in the gauge, the catchment, the forcing or the model's state")
    if d.snow is not None:
        cause = (
            "whether the model stores snow, and at what temperature it freezes and melts"
            if d.snow["delay"] < 0
            else "whether the model stores too much snow, or melts it too slowly"
        )
        leads.append(cause)
    for name in symptoms:
        title, *causes = _OF_SYMPTOMS[name]
        leads.append(f"for {title}, {_confined(d, name, d.symptoms['within'][name]) or causes[not d.amount]}")
    for name in drivers:
        known = next((causes for pattern, causes in _OF_DRIVERS.items() if re.search(pattern, name.lower())), None)
        other = (
            "what differs between the sites, and their sensors"
            if name == d.roles.site
            else "the processes that use it or move with it"
        )
        leads.append(f"for {name}, {known[not d.amount] if known else other}")
    if "peak_bias" in extremes:
        leads.append("for the peaks, storm rainfall, quick runoff and the top of the rating curve")
    if "low_flow_bias" in extremes:
        leads.append("for the low flows, the slow store, evaporation and abstractions")
    text = " ".join(f"({place}) {lead[0].upper()}{lead[1:]}." for place, lead in enumerate(leads, 1))
    return (
        [f"What to look at, as leads and not as causes: {text if len(leads) > 1 else leads[0] + '.'}"] if leads else []
    )


def _confined(d: "Diagnosis", name: str, within: str) -> str:
    if within in ("", OF_THE_DRIFT) or name not in ("offset", "scale"):
        return ""
    if not within.startswith("the"):
        return f"what acts in those months: {_OF_DRIVERS['^season'][not d.amount]}"
    if not d.amount:
        return "what acts at those values, such as ice or evaporative cooling"
    if "lowest" in within:
        return "the slow store, evaporation, abstractions and the low end of the rating curve"
    return "storm rainfall, quick runoff and the top of the rating curve"
