"""Splits sentences, and guesses from English and Chinese cues what kind of thing each one is.

The guesses order search results, and stand in where no full model can be asked. They never overrule one.
"""

import re
from typing import Literal

from memory.text.normalization import fold
from memory.text.terms import is_german, words

_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs)\.)(?<!\bMrs\.)(?<!\b[ape]\.[mg]\.)(?<=[.!?])\s+|(?<=[。！？；।؟])(?![”」。！？])|\n+"
)
FORWARDED = "Forwarded message:"
"""The line that comes before the forwarded part of a message."""
_BORROWED = re.compile(rf"```(?s:.*?)(?:```|\Z)|^>.*$|^{FORWARDED}\n(?s:.*)", re.MULTILINE)
_ORDINAL = re.compile(r"(?<!\d)(\d\d?\.) ")
_PLEASANTRIES = """
    a afternoon again agreed ah all alright and are awesome aw bad bye can cheers congrats congratulations cool day do
    done evening exactly excellent fine for glad good goodbye goodnight got gotcha great have hear hello help hey hi hm
    hmm how i i'm indeed interesting is it it's k kith know later lmao lol lot lovely makes many me meh mind morning
    much never nice night no nope not np oh ok okay omg one oops perfect please problem really right sense see so soon
    sorry sounds sure talk thank thanks that that's the there thx to too true ty ugh understood very welcome well what
    will works worries wow ya yay yeah yep yes you you're yup
    你好 您好 嗨 早 早上 早上好 早安 晚安 晚上 好 好的 好吧 行 嗯 哦 噢 啊 呀 啦 了 的 吧 谢谢 多谢 感谢 你 您 再见 拜拜
    收到 明白 知道 我 是 是的 对 不 不错 太 棒 太棒了 没事 没 问题 可以 辛苦 真
"""
_PLEASANT = frozenset(_PLEASANTRIES.split())
_LAUGH = re.compile(r"(?:h[aei])+h?|[哈呵嘿嗯]+")
_QUESTION = re.compile(
    r"\?\W*$|^¿|[吗呢]\W*$|^(?:(?:what|where|who|why|how|which|when)(?:'s| (?:is|are|was|were|do|does|did|can|should"
    r"|would|will|many|much|about))|(?:do|does|did|can|could|should|would|will|is|are|am) (?:i|you|we|my|it|there))\b"
    r"|(?:什么|哪里|哪儿|多少|怎么样|怎么办|是谁)\W*$"
)
_SEEKING = re.compile(r"[?？吗呢]|什么|哪|谁|几|^\W*(?:wh(?:at|en|ere|o|ich|y)|how|tell|find|show)\b", re.IGNORECASE)
_UNREAL = re.compile(
    r"^(?:what if|if |suppose|supposing|imagine|pretend|let's (?:say|pretend)|hypothetically|i wish|say i\b)"
    r"|\bif (?:i|we) (?:were|was|had|won|could|ever)\b|\b(?:just kidding|only joking|jk|yeah,? right)\b|/s$"
    r"|^(?:如果|假如|假设|要是|假装)|开玩笑"
)
_TAKEN_BACK = re.compile(r"^\W*(?:(?:haha|lol|no|nah)\W+)*(?:(?:just|only|i'm) (?:kidding|joking)|jk\b|我?开玩笑)")
_QUOTING = re.compile(r"^[\"“「].*[\"”」]\W*$|(?:\b(?:said|says|wrote|writes|goes|reads)|说|写道)[,:]? ?[\"“「]")
_REQUEST = re.compile(
    r"^(?:(?:please|hey|ok|now|kith),? )*(?:remind|tell|show|give|write|find|search|look up|translate|explain|help|list"
    r"|summari[sz]e|suggest|recommend|calculate|draft|describe|forget|undo)\b|^请?(?:提醒|告诉|帮|给我|翻译|解释|推荐|忘)"
)
_SAFETY = re.compile(
    r"\b(?:allerg|anaphyla|epipen|epilep|diabet|asthma|co?eliac|intoleran|pacemaker|blood thinner|warfarin|insulin"
    r"|ha?emophilia|seizure|pregnan|emergency contact|blood type|alérgic|alergi)"
    r"|过敏|糖尿病|哮喘|癫痫|怀孕|血型|紧急联系人"
    r"|\d ?(?:mg|mcg|μg|мг|мкг)(?![^\W\d\u3040-\u9fff])|\d ?毫克"  # A dose has the same shape in any language.
)
_IDENTITY = re.compile(r"\b(?:my name|call me|my birthday|i was born|my pronouns)\b|我叫|我的名字|我的?生日")
_OCCASION = re.compile(
    r"\b(?:b(?:irth)?day|was born|anniversary)\b(?! (?:party|dinner|cake|present|gift))|生日(?![会宴派蛋礼])|纪念日"
)
_PERSONAL = re.compile(
    r"\b(?:i|my|myself|mine|we|our|us|me"
    r"|mi|mis|je|j'ai|mon|ma|ich|mein\w*|eu|meu|minha|tengo|vivo|soy)\b|我"
)
_SAYS_WHEN = re.compile(
    r"\b(?:yesterday|tomorrow|last \w+|next \w+|this (?:week|month|year)|ago|recently|since|the other day"
    r"|years?|months?|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b|[昨前明后]天|[上下]个?(?:周|月)|[去今明]年|最近|周[一二三四五六日]|\d[月号日]"
)
_ASKS_WHEN = re.compile(
    r"^when\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date|time)\b|什么时候|哪[天年]|多久|几[号点月]"
)


def sentences(text: str) -> list[str]:
    return split_sentences(text, _SENTENCE_END)


def split_sentences(text: str, ends: re.Pattern[str]) -> list[str]:
    """In German, the full stop of an ordinal such as "am 3. Mai" ends no sentence."""
    if _ORDINAL.search(text) and is_german(words(text[:2000])):
        text = _ORDINAL.sub("\\1\0", text)
        return [sentence for part in ends.split(text) if (sentence := part.replace("\0", " ").strip())]
    return [sentence for part in ends.split(text) if (sentence := part.strip())]


def is_small_talk(text: str) -> bool:
    return len(text) < 200 and all(word in _PLEASANT or _LAUGH.fullmatch(word) for word in words(text))


def is_question(sentence: str) -> bool:
    return bool(_QUESTION.search(fold(sentence[:500]) if len(sentence) <= 500 else sentence[-5:]))


def seeks_knowledge(text: str) -> bool:
    """Whether a whole message may ask for something that is known. It errs towards yes, unlike `is_question`."""
    return bool(_SEEKING.search(text[-500:]) or _SEEKING.match(text[:20]))


def is_request(sentence: str) -> bool:
    return bool(_REQUEST.search(fold(sentence)))


def is_personal(text: str) -> bool:
    """Returns whether the text is in the first person."""
    return bool(_PERSONAL.search(fold(text)))


def asks(text: str) -> bool:
    """Whether any of a message is a question."""
    return seeks_knowledge(text) or any(map(is_question, sentences(text[:2000])))


def says_when(text: str) -> bool:
    return bool(_SAYS_WHEN.search(fold(text)))


def asks_when(text: str) -> bool:
    return bool(_ASKS_WHEN.search(fold(text)))


def is_unreal(sentence: str) -> bool:
    """Returns whether the sentence is a supposition, a joke, or someone else's words."""
    return bool(_UNREAL.search(folded := fold(sentence[:1000])) or _QUOTING.search(folded))


def own_text(text: str) -> str:
    """A message without its code blocks, block quotes and forwarded part."""
    return _BORROWED.sub("", text)


def own_sentences(text: str) -> list[str]:
    """The sentences that the speaker means: no code, quotation, supposition, joke or small talk."""
    all_sentences = sentences(own_text(text))
    return [
        sentence
        for sentence, following in zip(all_sentences, [*all_sentences[1:], ""], strict=False)
        if not (is_small_talk(sentence) or is_unreal(sentence) or _TAKEN_BACK.search(fold(following)))
    ]


def assertions(text: str) -> list[str]:
    """The parts of a message that state something. In "I'm vegan, what can I cook?" that is the first clause."""
    found = []
    for sentence in own_sentences(text):
        if is_question(sentence) or is_request(sentence):
            head = re.split(r"[,，;]| - | — | so ", sentence, maxsplit=1)[0]
            if head != sentence and re.match(r"(?:i|i'm|i've|my|we|our)\b|我", fold(head)) and not is_question(head):
                found.append(head)
        else:
            found.append(sentence)
    return [sentence for sentence in found if not is_small_talk(sentence)]


def kind_in(text: str) -> Literal["safety", "identity", "other"]:
    """A label for a fact that no model has labelled."""
    folded = fold(text)
    return "safety" if _SAFETY.search(folded) else "identity" if _IDENTITY.search(folded) else "other"


def occasion_in(text: str) -> str:
    """The yearly event, if any, of a fact that no model has labelled."""
    found = _OCCASION.search(fold(text))
    return "" if found is None else "anniversary" if found[0] in ("anniversary", "纪念日") else "birthday"
