"""Pronouns, articles and the like, which say nothing of a subject however they gather.

Counts cannot tell "his" in sermons from "god": both come in bursts, and keep to one topic. So these
few words are listed, and a language's list applies where its words are common in the corpus.
"""
# ruff: noqa: RUF001

from collections.abc import Mapping

from topyro.text.cutting import fold
from topyro.text.overlap import parts

# A list must hold this share of the words, and this part of the share of the best list. Many a
# word of one list means something else in another language.
_LEAST_SHARE, _PART_OF_THE_BEST = 0.06, 0.6

_LISTS = {
    "Arabic": "في من على إلى الى عن مع أن ان إن أو و ما لا لم هذا هذه ذلك التي الذي كان كانت أنا "
    "انا أنت هو هي نحن هم لي له لها لنا كل قد ثم لكن ولكن",
    "Chinese": "的 了 是 在 和 也 都 就 还 還 很 不 没 沒 有 我 你 您 他 她 它 们 們 "
    "这 這 那 个 個 么 吗 吧 呢 啊 把 被 给 对 到 说 要 会 但 而 又 才 "
    "我们 我們 你们 他们 他們 她们 "
    "我的 你的 您的 他的 她的 自己 这个 這個 那个 这样 这里 这家 这种 "
    "这么 那么 一个 一個 什么 什麼 怎么 "
    "因为 所以 但是 不过 而且 虽然 如果 还是 就是 不是 可以 没有 沒有 已经 时候",
    "Czech": "a v ve na se si je jsem jsme jsou byl byla bylo to že s z o do k i ale jako by já mě "
    "mi ty on ona my nás nám vy oni jeho její jejich můj ne",
    "Danish, Norwegian, Swedish": "og och i på til till av af for för med om en et ett den det de "
    "er är var har at att som men ikke inte jeg jag meg mig min du deg dig din han hun hon ham "
    "hans hennes hendes vi oss os vår dem deres deras sin sig seg",
    "Dutch": "de het een en van in op te dat die dit is was zijn heb heeft met voor aan er maar "
    "ook niet ik mij me mijn je jij jouw u uw hij hem zij ze haar wij we ons onze hun",
    "English": "the a an and or but of to in on at for with from by as that this these those is am "
    "are was were be been do does did have has had not no so if than then there too very i me my "
    "you your he him his she her it its we us our they them their what which who how would "
    "should could also just about because when all some any",
    "Finnish": "ja on oli ei että se sen ne tämä kun mutta myös niin kuin ovat olen minä minun "
    "sinä hän hänen me meidän te he heidän",
    "French": "le la les l' un une des de d' du au aux et ou à en dans pour par sur avec que qu' "
    "qui ce c' cette est était sont a ai ne n' pas mais très je j' me m' moi mon ma mes tu ton "
    "ta il elle lui on se s' son sa ses nous notre nos vous votre vos ils elles leur leurs y",
    "German": "der die das den dem des ein eine einen einem einer und oder aber in im an am auf "
    "mit von zu für dass ist war sind hat habe nicht auch sehr ich mich mir mein meine du dich "
    "dir er ihn ihm sein seine sie ihr ihre ihnen es wir uns unser unsere sich",
    "Greek": "ο η το οι τα του της των τον την και να με σε για από στο στη στην είναι ήταν δεν "
    "θα που αλλά ένα μια εγώ μου σου μας σας τους αυτό",
    "Hindi": "का की के को में से पर ने और है हैं था थी थे हो भी नहीं कि एक यह वह मैं मैंने मुझे मेरा मेरी "
    "मेरे आप हम वे इस उस उसका उसकी उनके अपने",
    "Indonesian": "yang dan di ke dari ini itu dengan untuk pada tidak ada juga sudah akan tapi "
    "saya aku kamu anda dia ia kami kita mereka nya",
    "Italian": "il lo la i gli le l' un una di del della a al da in nel con su per e ma che è era "
    "sono ho ha non si io mi mio mia tu ti lui lei suo sua noi ci nostro voi loro",
    "Japanese": "の は が を に で と も た て し な す ま 私 僕 俺 彼 彼女 自分 事 方",
    "Korean": "이 그 저 나 내 제 나는 내가 저는 제가 우리 그는 그녀 그의 "
    "수 것 더 좀 잘 안 너무 정말 그리고 하지만 있다 있는",
    "Persian": "و در به از که را با این آن است بود برای یک هم اما من تو او ما شما آنها خود می",
    "Polish": "i w na z do o a że się to jest był była było nie ale jak po ja mnie mi mój moja ty "
    "on ona go jego jej my nas nam oni ich",
    "Portuguese": "o a os as um uma de do da dos das em no na por para com e ou mas que é foi era "
    "não se muito eu me meu minha você ele ela seu sua nós nos nosso eles elas",
    "Russian, Ukrainian": "и і в у на с з к по за из от о что що как як это це не но але а же "
    "был была было я меня мне мой моя ты он она оно его ее ему ей мы нас нам наш вы вас вам они "
    "их свой мене мені він вона його її ми вони",
    "Spanish": "el la los las un una de del a al en con por para y o pero que es era fue está no "
    "se lo le les muy yo me mi mis tú te tu él ella su sus nosotros nos nuestro usted ellos",
    "Turkish": "ve bir bu şu o da de ile için ama çok mi gibi daha değil ben beni bana benim sen "
    "senin onu ona onun biz bize bizim siz sizin onlar",
    "Vietnamese": "và là của có không được cho với này đó thì mà nhưng các những một rất đã cũng "
    "tôi mình bạn nó họ chúng ta",
}


def filler(uses: Mapping[str, float]) -> set[str]:
    """The listed words among the terms of a corpus, given how much it uses each."""
    total = sum(n for term, n in uses.items() if not parts(term))
    # "they're" is as empty as "they", and French has "l'".
    stems = {term: fold(term[: term.find("'") + 1] or term) for term in uses if " " not in term}
    found = []
    for text in _LISTS.values():
        listed = set(map(fold, text.split()))
        listed |= {word + ending for word in listed for ending in ("'", "n'")}
        words = {term for term, stem in stems.items() if stem in listed}
        found.append((sum(uses[word] for word in words), words))
    bar = max(_LEAST_SHARE * total, _PART_OF_THE_BEST * max(n for n, _ in found))
    return set().union(*(words for n, words in found if n >= bar))
