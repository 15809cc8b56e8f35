"""The English and Chinese words that signal doubt, denial or a change of mind."""

import re


def _any_of(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{english})(?![a-z])|{chinese}", re.IGNORECASE)


HEDGE = _any_of(
    r"or|either|if|unless|whether|assuming|suppos\w+|otherwise|depend\w*|may|maybe|might|could|"
    r"perhaps|possibl[ey]|arguably|partly|partially|unclear|unsure|uncertain|ambiguous|"
    r"(?<!my best )guess\w*",
    r"或|如果|假如|假设|若(?!干)|否则|取决|(?<!最)(?<!最有)可能|也许|似乎|是否|部分正确|不确定|猜|\?",
)
DENIAL = _any_of(
    r"not|no|never|neither|nor|cannot|\w+n't|unable|incorrect\w*|wrong\w*|false|invalid|except|"
    r"fail\w*|unlikely|un(?:reactive|supported)|rul\w+ out|eliminat(?:ed?|ing)|exclud\w+|"
    r"reject\w*|discard\w*|distractors?|mistak\w+|rather than|instead of|is out",
    r"不|错|没有|并非|而非|未|无法|排除|除了|干扰|误|[✗✘❌×]",
)
# What follows is somebody else's answer, an example, or one that was given up.
REPORTED = _any_of(
    r"initial\w*|at first|first (?:guess|thought|glance|considered|instinct|impression)|earlier|"
    r"previous\w*|original(?:ly| answer)|tempt\w+|naive\w*|some(?:one| people)|students?|"
    r"(?:many|most|others) (?:would|say)|(?:you|user|key) (?:sa[yi]|suggest|think|claim)\w*|"
    r"I doubt|normally|usually|"
    r"common(?:ly)?|example|e\.g|format|such as|tentativ\w+|preliminary|draft|thought|so far|"
    r"another|alternative\w*|second|next.best|other answer",
    r"起初|最初|一开始|初步|乍看|之前|原先|原本|有人|容易|例如|比如|格式|暂定|另一|其中一|通常",
)
CORRECTION = re.compile(
    r"(?:^|[.!?,—] ?|but |no )(?:wait|actually|hold on|hmm+|oops|sorry|no[,.])(?![a-z])|"
    r"\bcorrection\b|correct(?:ed answer|ing that| myself| that)|second (?:look|thought)|"
    r"(?:on|upon|after) (?:reflection|closer|further|review)|re-?consider|re-?check|re-?examin|"
    r"re-?read|\brevis(?:e|ed|ing)\b|withdraw(?!ing)|retract|scratch that|take that back|"
    r"\bI (?:was wrong|misread|made a|missed|overlooked)|my mistake|chang\w+ (?:my|the) answer|"
    r"updated answer|kidding|look\w* again|double.check|"
    r"\b(?:ignore|disregard) (?:the above|that|my)|\bI(?:'ll| will)? switch|"
    r"(?:^|\. )(?:that|this)(?: answer)?(?: is|'s| was) (?:wrong|incorrect|a (?:\w+ )?mistake)\.|"
    r"忽略[上以前]|[个该此述]答案(?:不对|有误|是?错)|"
    r"更正|纠正|修正|改为|改选|撤回|看错|漏[了掉看]|抱歉|等等[,!。]|等一下|(?:^|[。,!])不对|"
    r"重新(?:[检核审考分查确])|再(?:看|仔细|次?核对|检查)",
    re.IGNORECASE | re.MULTILINE,
)
# Beside another letter, these make that letter a rival to the answer.
RIVAL = _any_of(
    r"also|too|as well|add(?:ed|ing)?|additionally|plus|includ\w+|instead|should|better|best|"
    r"equally|both|correct|right|true|valid|answer|prefer|choose|pick|go with|so is|alternatively",
    r"也|还|同样|另外|以及|加上|补充|应该|应[为是选]|更|才是|正确|符合|答案|选(?![项择])",
)
UNDECIDED = _any_of(
    r"(?:cannot|can't|can not|unable to|impossible to) (?:decide|determine|tell|choose|answer|say)|"
    r"not (?:sure|certain)",
    r"(?:无法|不能|难以)(?:确定|判断|回答|作答|给出)",
)
CONTRAST = _any_of(r"but|however|yet|while|whereas|although", r"但|不过|然而")
REFUSAL = _any_of(
    r"I(?:'m| am)? (?:sorry|cannot|can't|can not|unable|won't|do not see|don't see|not able)",
    r"抱歉|对不起|我无法|我不能|无法(?:回答|作答|查看|识别)",
)
# The question wants the options that are false, so "A is correct" may not mean "choose A".
REVERSED_QUESTION = _any_of(
    r"not|incorrect|false|wrong|untrue|except|inaccurate|inconsistent|cannot|least",
    r"错误|有误|不正确|不符|不属于|不能|不是|不包括|不合理|不成立|不准确",
)
SPEAKS_OF_REVERSAL = re.compile(
    r"(?:ask|which|find|identify|looking for|select|choose)[^.\n]{0,60}"
    r"\b(?:incorrect|false|wrong|not (?:correct|true)|except)\b|"
    r"(?:incorrect|false|wrong) (?:statement|one|option)s?\b|(?:错误|不正确|有误)的",
    re.IGNORECASE,
)
