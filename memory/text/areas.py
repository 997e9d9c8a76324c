"""Topics, such as diet or home, in which a new state usually ends the old one even if they share no word."""

from collections.abc import Iterable

from memory.text.normalization import fold
from memory.text.terms import any_of

_AREAS = {
    "home": any_of(
        "lives?, living, moved? (?:to|in|into|out|back), moving, relocated, flat, apartment, house, rent(?:ing)?,"
        "lease, based in, vivo, mudar, wohne, gezogen, habite, déménagé",
        "住 搬 租 房子",
    ),
    "work": any_of(
        "work(?:s|ing)?(?! out), job, employ\\w+, unemployed, hired, joined, retired, promoted, resigned,"
        "laid off, fired, office, teach(?:er)?, freelanc\\w+, career, company, started (?:as|at), intern",
        "上班 工作 跳槽 公司 辞职 退休 失业 入职",
    ),
    "love": any_of(
        "single, dating, married, engaged, divorced?, broke up, split up, girlfriend, boyfriend, wedding",
        "单身 结婚 离婚 分手 订婚 [男女]朋友",
    ),
    "diet": any_of("vegan, vegetarian, pescatarian, meat, diet, keto, eat(?:ing)? fish", "吃素 素食 吃肉"),
    "study": any_of("student, graduated, studying, degree, university, college, phd, thesis", "学生 毕业 在读 大学"),
    "age": any_of(r"years old, turned \w+, birthday, (?:i'm|is|am) \d\d?", "岁"),
    "phone": any_of("iphone, android, pixel, samsung, phone", "手机 华为 小米"),
    "car": any_of("drive, driving, car", "开的是 一辆 车"),
    "commute": any_of("commute, to work", "通勤"),
    "baby": any_of("pregnant, expecting, baby, born, gave birth", "怀孕 出生 生了"),
    "bank": any_of("bank with, my account", "账户"),
}


def areas(text: str, among: Iterable[str] = _AREAS) -> frozenset[str]:
    return frozenset(area for area in among if _AREAS[area].search(fold(text)))
