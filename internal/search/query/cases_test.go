package query

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

func tokenizer(t testing.TB, language string) *analysis.Tokenizer {
	a, err := analysis.New(language)
	if err != nil {
		t.Fatal(err)
	}
	return a.NewTokenizer()
}

// finds answers as an index does: by the document's terms, and by its text only if the query says to.
func finds(t testing.TB, tk *analysis.Tokenizer, doc, query string, o Options) bool {
	t.Helper()
	q := Parse(tk, query, o)
	terms, _ := tk.Terms(nil, doc)
	has := make([]bool, len(q.Terms))
	for i, wanted := range q.Terms {
		has[i] = slices.ContainsFunc(terms, func(term string) bool {
			return term == wanted.Text || wanted.Prefix && (strings.HasPrefix(term, wanted.Text) || slices.Contains(wanted.Stems, term))
		})
	}
	byTerms := slices.Contains(has, true)
	if q.Where != nil {
		byTerms = q.Where.holds(has, nil)
	}
	byText := NewMatcher(tk, q).Verify(doc)
	if byText != byTerms && (byText || !q.Verify) {
		t.Errorf("%q in %q: the terms say %v and the text %v", query, doc, byTerms, byText)
	}
	if byText && !q.MayHold(pairsOf(tk, doc)) {
		t.Errorf("%q in %q: the pairs rule out a match", query, doc)
	}
	return byText
}

// sample is a document with the queries that find it and that do not, each list divided by " | ".
type sample struct{ doc, found, missed string }

func check(t *testing.T, language string, o Options, samples []sample) {
	t.Helper()
	tk := tokenizer(t, language)
	for _, s := range samples {
		for want, queries := range map[bool]string{true: s.found, false: s.missed} {
			for query := range strings.SplitSeq(queries, " | ") {
				if query != "" && finds(t, tk, s.doc, query, o) != want {
					terms, _ := tk.Terms(nil, s.doc)
					t.Errorf("%s %+v: %q finds %q is %v\nterms %q\nquery %+v",
						cmp.Or(language, "english"), o, query, s.doc, !want, terms, Parse(tk, query, o).Terms)
				}
			}
		}
	}
}

var kinds = map[string][]sample{
	"files and paths": {
		{"attached Q3_budget-final.xlsx", "budget | xlsx | q3 | final.xlsx | Q3_budget-final.xlsx | q3budgetfinal", "budget.pdf"},
		{"edit /etc/apt/sources.list first", "apt | sources | sources.list | /etc/apt | etc/apt/sources.list", "/etc/fstab"},
		{`saved to C:\Users\Ana\notes.txt`, `ana | notes.txt | Users\Ana | users/ana`, "todo.txt"},
		{"see ~/.bashrc and backup.tar.gz.", "bashrc | .bashrc | tar.gz | backup | gz", "tar.xz"},
	},
	"links and addresses": {
		{"(https://docs.widget.test/guide/setup?lang=fr#proxy)", "widget | widget.test | guide/setup | proxy | lang=fr | http://www.docs.widget.test/guide", "gadget.test"},
		{"write to Ana.Silva+bills@mail.example", "silva | ana.silva | bills | mail.example | ana.silva+bills@mail.example", "bo@mail.example"},
		{"ping @marta in #release-team", "marta | @marta | #release-team | release", ""},
		{"host 10.20.0.7:8080 is down", "10.20.0.7 | 8080 | 10.20 | 10.20.0.7:8080", "10.20.7.0 | 10.20.0.70"},
	},
	"identifiers": {
		{"closes OPS-2024-0917", "0917 | ops | 2024 | ops-2024-0917 | OPS-2024 | 2024-0917", "OPS-2024-0918 | 917"},
		{"fixed in PROJ-481", "proj481 | 481", "PROJ-482"},
		{"fixed in PROJ481", "PROJ-481 | 481 | proj", "PROJ482"},
		{"set MAX_RETRY_COUNT", "retry | max_retry_count | maxRetryCount | maxretrycount | retry_count", "min_retry_count"},
		{"call parseHTTPHeaders()", "parse | http | header | parse_http_headers | parsehttpheaders | HTTPHeaders", "parseJSON"},
		{"__init__ of std::vector", "init | __init__ | vector | std::vector", "std::map"},
		{"two URLs on my iPhone", "urls | iphone | IPHONE | phone", "ls | ur"},
		{"commit 9f86d081884c7d65", "9f86d081884c7d65 | 9f86d0*", "86 | 081884"},
		{"id 123e4567-e89b-12d3-a456-426614174000", "123E4567-E89B-12D3-A456-426614174000 | e89b", "123e4567-e89b-12d3-a456-426614174001"},
	},
	"dotted and hyphenated names": {
		{"a vue.js-based app in src/next.js", "vuejs | vue | nextjs | next.js | js", "nuxt.js"},
		{"we use vuejs and email", "vue.js | e-mail", ""},
		{"e-mail about the Wi-Fi in the U.S.A.", "email | wifi | usa | mail", ""},
		{"a well known to do list", "well-known | to-do", "e-list"},
		{"wait...what....now--go", "wait | what", "waitwhat | whatnow | nowgo"},
	},
	"versions and numbers": {
		{"upgrade to v2.14.1", "2.14.1 | v2.14.1 | 2.14 | v2 | 14 | v2.14", "2.14.2 | 1.14.2 | 2141 | 2.1"},
		{"python3.11 on 22.04", "python | python3 | 3.11 | 22.04 | v22.04", "3.12 | 2204"},
		{"paid $1,250.50 for 500GB", "1250.50 | 1,250 | 1250 | 500 | gb | 500gb", "125050"},
		{"رقم ١٢٣", "123", ""},
	},
	"phone numbers": {
		{"ring +1 (415) 555-0132 today", "4155550132 | 14155550132 | 415-555-0132 | 415.555.0132 | 555-0132 | 5550132 | 0132 | +14155550132", "415-555-0133 | (415) 555-0199"},
		{"ring 4155550132", "(415) 555-0132 | +1 415 555 0132 | 415 555 0132", "4155550133"},
		{"ring +442079460958", "020 7946 0958 | 2079460958", ""},
		{"ring 020 7946 0958 24 hours a day", "02079460958", ""},
		{"ring 020\u00a07946\u00a00958.", "+44 20 7946 0958 | +442079460958 | +44 (0)20 7946 0958", ""},
		{"電話は０３－１２３４－５６７８です", "0312345678 | 03-1234-5678", ""},
	},
	"names with signs": {
		{"ported from C++ to C#.", "c++ | C# | Ｃ＋＋", "c | F#"},
		{"vitamin C, grade A", "c", "c++ | c# | A+"},
		{"C/C++17 with g++ in Notepad++", "c | c++ | c++17 | g++ | notepad | notepad++", "g | c#"},
		{"a+b at page#top", "b | page | top", "a+"},
	},
	"apostrophes": {
		{"Maria’s dog doesn't like O'Brien", "maria | maria's | doesnt | doesn’t | obrien | brien | O’Brien", "s | t"},
		{"we'll see", "we'll | we", "well"},
	},
	"accents, case, width and forms": {
		{"a café in Zürich", "cafe | CAFÉ | cafe\u0301 | zurich | zu\u0308rich", "caf | rich"},
		{"a cafe\u0301 nai\u0308ve", "café | naive | naïve", "ve"},
		{"Straße Łódź Ærø İstanbul ΟΔΌΣ Việt", "STRASSE | lodz | aero | istanbul | ıstanbul | οδος | viet", ""},
		{"ｆｕｌｌ ｎｏｄｅ．ｊｓ ﬁle 𝐛𝐨𝐥𝐝 Acme™", "full | nodejs | file | bold | acme", ""},
		{"soft\u00adware zero\u200bwidth", "software | zero | width", ""},
		{"ёлка мой", "елка | МОЙ", "мои"},
		{"שָׁלוֹם كَتَبَ किताब", "שלום | كتب | किताब", "कताब"},
		{"bad\xffbytes\x00here\xe2\x82", "bad | bytes | here", ""},
	},
	"scripts without spaces": {
		{"来週の打ち合わせは大阪です", "大阪 | 打ち合わせ | 週 | \"大阪です\"", "京都 | 大学 | \"阪大\""},
		{"向东，京城在北", "东 | 京城", `东京 | "东京"`},
		{"我们用Python3写数据库", "数据库 | 数据 | python | 库", "数学"},
		{"내일 회의는 서울에서", "회의 | 서울", "부산"},
		{"新しいｺﾝﾋﾟｭｰﾀｰ", "コンピューター | コンピュータ", "プリンター"},
		{"ฉันชอบกินข้าวผัด", "ข้าวผัด | ชอบ", "ข้าวมัน"},
	},
	"emoji": {
		{"shipped🎉🎉 👍🏽 ❤️ 🇵🇹", "🎉 | 👍 | ❤ | shipped | 🇵🇹", "👎 | 🇵🇱"},
	},
	"stems and stop words": {
		{"the runners were running", "run | runner | the | were | the run", "the walk | was"},
		{"to be or not to be", "to be | not | or | \"not to be\" | to be or not to be", "\"be to\""},
		{"it will do", "will", "willing"},
	},
	"long words": {
		{strings.Repeat("ab", 100) + "c", strings.Repeat("AB", 100) + "c | abab* | " + strings.Repeat("ab", 50) + "*", strings.Repeat("ab", 100) + "d"},
	},
}

func TestWhatPeopleType(t *testing.T) {
	for name, samples := range kinds {
		t.Run(name, func(t *testing.T) {
			check(t, "", Options{}, samples)
			check(t, "", Options{AllWords: true}, samples)
		})
	}
}

func TestLanguages(t *testing.T) {
	for language, s := range map[string]sample{
		"french":  {"l'hôtel où elles sont arrivées", "hotel | hôtels | arriver | arrivees | arrivée | d'hôtel | où | arrivé*", "le train"},
		"german":  {"die Häuser der Straße", "haus | hauser | strassen | häuse*", "die katze"},
		"spanish": {"la habitación cantaba", "habitaciones | habitacion | cantar | habitac*", "la casa"},
		"russian": {"красивые книги", "книга | красивый | красивы*", "и стол"},
		"turkish": {"KİTAPLARI okudu", "kitap | kitapları", ""},
		"none":    {"the Running cafés", "running | cafes | the walk | runn*", "run | cafe"},
	} {
		check(t, language, Options{}, []sample{s})
	}
	if _, err := analysis.New("klingon"); err == nil || !strings.Contains(err.Error(), "english") {
		t.Errorf("an unknown language gave %v; want a list of the known ones", err)
	}
}

// TestReportedCases checks a JSON Lines file of doc, query and match.
func TestReportedCases(t *testing.T) {
	path := os.Getenv("SEALDEX_ANALYSIS_CASES")
	if path == "" {
		t.Skip("SEALDEX_ANALYSIS_CASES names no file")
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	tk := tokenizer(t, "")
	for lines := json.NewDecoder(file); lines.More(); {
		var c struct {
			Doc, Query string
			Match      bool
		}
		if err := lines.Decode(&c); err != nil {
			t.Fatal(err)
		}
		if finds(t, tk, c.Doc, c.Query, Options{}) != c.Match {
			t.Errorf("%q finds %q is %v", c.Query, c.Doc, !c.Match)
		}
	}
}

func pairsOf(tk *analysis.Tokenizer, text string) analysis.Pairs {
	_, _, pairs := tk.Numbering(func(string) uint32 { return 0 }).Terms(nil, text)
	return pairs
}
