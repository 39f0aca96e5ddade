"""Body sites, with their SNOMED CT codes from DICOM's CID 4029. The records store the keys."""

from dataclasses import dataclass

UNSPECIFIED = "unspecified"


@dataclass(frozen=True)
class Site:
    #: As it is shown, such as "Left cheek".
    name: str
    #: HAM10000's word for that part of the body.
    region: str
    code: str
    meaning: str
    #: "left", "right", or empty where the site is not one of a pair.
    side: str = ""


# Key, name, region, whether there are two, code, and what it is the skin of. Head to foot.
# CID 4029 has no shoulder, breast or whole sole: those have the code of the part that holds them.
# fmt: off
_TABLE = (
    ("scalp", "scalp", "scalp", False, "43067004", "scalp"),
    ("forehead", "forehead", "face", False, "68698007", "forehead"),
    ("temple", "temple", "face", True, "16621002", "temporal region"),
    ("eye", "eye region", "face", True, "362916000", "eye region"),
    ("eyebrow", "eyebrow", "face", True, "367577003", "eyebrow"),
    ("nose", "nose", "face", False, "113179006", "nose"),
    ("cheek", "cheek", "face", True, "36141000", "cheek"),
    ("lip", "lip", "face", False, "88089004", "lip"),
    ("chin", "chin", "face", False, "23747009", "chin"),
    ("jaw", "jawline", "face", True, "244097004", "jawline"),
    ("ear", "ear", "ear", True, "1902009", "ear"),
    ("neck", "neck", "neck", False, "43081002", "neck"),
    ("nape", "nape", "neck", False, "4658004", "nuchal region"),
    ("chest", "chest", "chest", False, "244106003", "anterior surface of thorax"),
    ("breast", "breast", "chest", True, "244106003", "anterior surface of thorax"),
    ("abdomen", "abdomen", "abdomen", False, "75093004", "abdomen"),
    ("upper_back", "upper back", "back", False, "699893008", "back of upper thoracic region"),
    ("back", "back", "back", False, "66643007", "back"),
    ("lower_back", "lower back", "back", False, "113182001", "lower back"),
    ("axilla", "axilla", "trunk", True, "76261009", "axilla"),
    ("buttock", "buttock", "trunk", True, "22180002", "buttock"),
    ("groin", "groin", "trunk", True, "39687006", "inguinal region"),
    ("genitals", "genitals", "genital", False, "60944009", "external genitalia"),
    ("shoulder", "shoulder", "upper extremity", True, "371311000", "upper extremity"),
    ("arm", "arm", "upper extremity", True, "371311000", "upper extremity"),
    ("upper_arm", "upper arm, front", "upper extremity", True, "45981001",
        "anterior surface of upper arm"),
    ("upper_arm_back", "upper arm, back", "upper extremity", True, "72939005",
        "posterior surface of upper arm"),
    ("elbow_crease", "elbow crease", "upper extremity", True, "17957002", "antecubital fossa"),
    ("elbow", "elbow", "upper extremity", True, "181536004", "posterior surface of elbow"),
    ("forearm", "forearm, front", "upper extremity", True, "70559009",
        "anterior surface of forearm"),
    ("forearm_back", "forearm, back", "upper extremity", True, "41550009",
        "posterior surface of forearm"),
    ("wrist", "wrist, front", "upper extremity", True, "24527008", "palmar area of wrist"),
    ("wrist_back", "wrist, back", "upper extremity", True, "52876008", "dorsal area of wrist"),
    ("hand", "hand", "hand", True, "33712006", "hand"),
    ("palm", "palm", "acral", True, "70887009", "palm of hand"),
    ("finger", "finger", "hand", True, "244169007", "digit of hand"),
    ("fingernail", "fingernail", "acral", True, "770809003", "Nail unit of finger"),
    ("leg", "leg", "lower extremity", True, "371304004", "lower extremity"),
    ("thigh", "thigh, front", "lower extremity", True, "61248009", "anterior surface of thigh"),
    ("thigh_back", "thigh, back", "lower extremity", True, "4578000", "posterior surface of thigh"),
    ("knee", "knee", "lower extremity", True, "181553006", "anterior surface of knee"),
    ("knee_back", "knee, back", "lower extremity", True, "84507004", "popliteal fossa"),
    ("shin", "shin", "lower extremity", True, "25763004", "anterior surface of lower leg"),
    ("calf", "calf", "lower extremity", True, "47224004", "posterior surface of lower leg"),
    ("ankle", "ankle, outer", "lower extremity", True, "181564009", "lateral aspect of ankle"),
    ("ankle_inner", "ankle, inner", "lower extremity", True, "181563003", "medial aspect of ankle"),
    ("foot", "foot", "foot", True, "60496002", "foot"),
    ("heel", "heel", "acral", True, "84607009", "heel"),
    ("sole", "sole", "acral", True, "60496002", "foot"),
    ("toe", "toe", "foot", True, "52034004", "toe"),
    ("toenail", "toenail", "acral", True, "770805009", "Nail unit of toe"),
)
# fmt: on

SITES = {UNSPECIFIED: Site("Site not given", "unknown", "39937001", "Skin")} | {
    f"{side}_{key}".lstrip("_"): Site(
        f"{side} {name}".strip().capitalize(),
        region,
        code,
        f"Skin of {part}" if part.islower() else part,
        side,
    )
    for key, name, region, paired, code, part in _TABLE
    for side in (("left", "right") if paired else ("",))
}
