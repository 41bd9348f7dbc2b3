package query

import "testing"

func TestOperatorsAgainstBrackets(t *testing.T) {
	samples := []sample{{
		"the cat saw a dog in main(loop)",
		`cat AND(dog OR fish) | cat NOT(fish) | fish OR(cat) | (cat OR fish)AND(dog OR bird) | (fish)OR dog | main(loop)`,
		`cat AND(bird OR fish) | cat NOT(dog) | cat AND NOT(fish OR dog) | (cat OR dog)AND(fish OR bird) | (cat)NOT dog`,
	}}
	check(t, "", Options{}, samples)
	check(t, "", Options{AllWords: true}, samples)
}

func TestCornerBracketsQuote(t *testing.T) {
	check(t, "", Options{}, []sample{{"next Friday 東京の会議", `「next friday」 | 『東京の会議』`, `「friday next」 | 『大阪の会議』`}})
}

func TestMentionsInUnspacedScripts(t *testing.T) {
	check(t, "", Options{}, []sample{
		{"明日 #会議 です", `#会議 | 会議 | ＃会議 | "#会議"`, `@会議 | #明日 | #会議室 | 明日 -#会議`},
		{"会議です #会社", `会議 -#会議`, `#会議`},
		{"@김철수님 확인 #집", `@김철수 | 김철수 | #집`, `#김철수 | @김철민 | @확인`},
	})
	check(t, "", Options{AllWords: true}, []sample{{"C# 入門", `C#入門`, ""}})
	check(t, "", Options{Literal: true}, []sample{{"会議です", `#会議`, ""}})
}

func TestDigestsThatBeginWithDigits(t *testing.T) {
	check(t, "", Options{}, []sample{
		{"job 20481536-4b5a-6789-abcd-ef0123456789 failed", `20481536`, `20481537 | 204815 | failed -20481536`},
		{"commit 4839201ab3c4d5e6f708192a3b4c5d6e7f809102", `4839201`, `4839202`},
		{"card 4000123412341234", "", `40001234`},
	})
}

func TestCompoundEndsInADefiniteNoun(t *testing.T) {
	check(t, "swedish", Options{}, []sample{{"styrelsemötet om lösenordsbytet", "möte | byte", "mål"}})
}

func TestSwedishNounsFindTheirDefiniteForms(t *testing.T) {
	check(t, "swedish", Options{}, []sample{{"mötet om kontraktet för huset", "möte | kontrakt | hus", "mål"}})
	check(t, "german", Options{}, []sample{{"ein Planet", "", "Plan"}})
}

func TestSmallWordsUnderAllWords(t *testing.T) {
	check(t, "", Options{AllWords: true}, []sample{{"프로젝트 문서", "프로젝트에서만 문서라도", "회의에서만 문서라도"}})
	check(t, "dutch", Options{AllWords: true}, []sample{{"de server staat aan", "de server", "server uit"}})
}
