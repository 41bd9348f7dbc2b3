package analysis

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// digraphs spells letters as people do whose keyboard lacks them: München as Muenchen.
var digraphs = strings.NewReplacer("ä", "ae", "ö", "oe", "ü", "ue", "ø", "oe", "å", "aa")

// letterForms joins the spellings that writers of a script use for one another. It takes
// decomposed text.
var letterForms = strings.NewReplacer(
	// Arabic: ta marbuta is typed as heh, alef maksura as yeh, and alef wasla as alef.
	"ة", "ه", "ى", "ي", "ٱ", "ا",
	// Persian and Urdu keyboards have a kaf, a yeh and a heh of their own.
	"ک", "ك", "ی", "ي", "ە", "ه", "ہ", "ه",
	// Devanagari: the nukta is left out, candrabindu is typed as anusvara, and the "o" of English
	// loans as "a".
	"\u093c", "", "\u0901", "\u0902", "ॉ", "ा", "ऑ", "आ",
	// A nasal before a consonant of its own class is the same as an anusvara: हिन्दी and हिंदी.
	"ङ्", "ं", "ञ्", "ं", "ण्ट", "ंट", "ण्ठ", "ंठ", "ण्ड", "ंड", "ण्ढ", "ंढ",
	"न्त", "ंत", "न्थ", "ंथ", "न्द", "ंद", "न्ध", "ंध", "न्ट", "ंट", "न्ड", "ंड", "न्स", "ंस",
	"म्प", "ंप", "म्फ", "ंफ", "म्ब", "ंब", "म्भ", "ंभ",
)

// nonJoiner stands between a Persian word and its affix. People also type a space, or nothing.
const nonJoiner = '\u200c'

// withoutArabicAffixes takes the Arabic article, with any conjunction or preposition before it, and
// the Persian plural off a folded word.
func withoutArabicAffixes(word string) string {
	if !unicode.Is(unicode.Arabic, FirstRune(word)) {
		return word
	}
	const minRoot = 3
	for _, article := range [...]string{"ال", "وال", "بال", "كال", "فال", "لل", "وبال", "ولل"} {
		root, ok := strings.CutPrefix(word, article)
		if letters := utf8.RuneCountInString(root); ok && (letters >= minRoot || letters == 2 && article == "ال") {
			return root
		}
	}
	for _, plural := range [...]string{"ها", "هاي", "هايي"} {
		if root, ok := strings.CutSuffix(word, plural); ok && utf8.RuneCountInString(root) >= minRoot {
			return root
		}
	}
	return word
}

// koreanParticles are written onto a noun. The copula and its like are among them.
var koreanParticles = func() map[string]bool {
	particles := map[string]bool{}
	for particle := range strings.FieldsSeq(`
		이 가 은 는 을 를 의 에 도 만 와 과 로 랑 나 께 으로 에서 에게 한테 께서 이랑 이나 하고 부터 까지 보다 처럼 마다 조차 밖에
		에는 에도 에만 에의 로는 로도 로서 로써 와는 과는 와의 과의 만을 만이 라는 라고 이라는 이라고
		에서는 에서도 에서의 에게는 에게도 에게서 한테는 한테서 으로는 으로도 으로서 으로써 로부터 으로부터 에서부터 부터는 까지는
		에서만 에게만 으로만 로만 에다 에다가 라도 이라도 까지도 까지만 보다는 보다도 만큼 한테도 께서는
		들 들이 들은 들을 들의 들도 들과 들에 들에게 이다 입니다 입니까 이에요 예요`) {
		particles[particle] = true
	}
	return particles
}()

// CutParticle returns a Korean word without the longest particle that leaves it at least keep
// syllables. The last syllable of a noun can look like a particle, so the result is only a guess.
func CutParticle(word string, keep int) (noun string, found bool) {
	const syllable, longest = len("가"), len("으로부터")
	for at := max(keep*syllable, len(word)-longest); at <= len(word)-syllable; at++ {
		if koreanParticles[word[at:]] {
			return word[:at], true
		}
	}
	return word, false
}

// ShortNoun returns the term of a Korean word of one syllable, with or without a particle, and ""
// for any other word. The term of the syllable itself would find every word that has it.
func ShortNoun(word string) string {
	first, size := utf8.DecodeRuneInString(word)
	if first < '가' || first > '힣' || size < len(word) && !koreanParticles[word[size:]] {
		return ""
	}
	return word[:size] + "."
}
