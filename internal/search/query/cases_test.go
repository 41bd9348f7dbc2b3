package query

import (
	"cmp"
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

// sample is a document with the queries that find it and that do not, each list divided by " | ".
type sample struct{ doc, found, missed string }

func check(t *testing.T, language string, o Options, samples []sample) {
	t.Helper()
	tk := tokenizer(t, language)
	for _, s := range samples {
		for want, queries := range map[bool]string{true: s.found, false: s.missed} {
			for query := range strings.SplitSeq(queries, " | ") {
				if query != "" && finds(tk, s.doc, query, o) != want {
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
		{"fixed in ABC-12345 and DEF-678901", "abc-12345", "ABC-1234 | DEF-67890 | abc1234"},
		{"fixed in PROJ481", "PROJ-481 | 481 | proj", "PROJ482"},
		{"set MAX_RETRY_COUNT", "retry | max_retry_count | maxRetryCount | maxretrycount | retry_count", "min_retry_count"},
		{"call parseHTTPHeaders()", "parse | http | header | parse_http_headers | parsehttpheaders | HTTPHeaders", "parseJSON"},
		{"__init__ of std::vector", "init | __init__ | vector | std::vector", "std::map"},
		{"two URLs on my iPhone", "urls | iphone | IPHONE | phone", "ls | ur"},
		{"commit 9f86d081884c7d65", "9f86d081884c7d65 | 9f86d0*", "86 | 081884"},
		{"id 123e4567-e89b-12d3-a456-426614174000", "123E4567-E89B-12D3-A456-426614174000 | *e89b*", "123e4567-e89b-12d3-a456-426614174001"},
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
	"machine text": {
		{"GET /users/123e4567-e89b-12d3-a456-426614174000/orders", "123e4567e89b12d3a456426614174000 | 123e4567 | 426614174000 | 123e4567-e89b | 123e4567-e89b-12d3-a456-4266* | orders | users/123e4567-e89b-12d3-a456-426614174000",
			"123e4568 | users/00000000-e89b-12d3-a456-426614174000"},
		{"sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08", "sha256 | 9f86d08 | 9f86d081884c | 9F86D081884C7D659A2FEAA0C55AD015A3BF4F1B2B0B822CD15D6C15B0F00A08 | *0a08", "9f86d09"},
		{"key=n4bQgYhMfWWaL+qgxVrQFa/TxsrC4Is0V1sFbDwCgg== set", "n4bQgYhMfWWaL+qgxVrQFa/TxsrC4Is0V1sFbDwCgg== | key | n4bQgY*", "n4bQgYhMfWWaL+qgxVrQFa/TxsrC4Is0V1sFbDwCgh=="},
		{"https://files.test/d/1aB3xK9mQz7-mP2wRt5Yu8Nv_c4Hs/edit", "edit | files | 1aB3xK9mQz7-mP2wRt5Yu8Nv_c4Hs", ""},
		{"at com/shop/OrderRepository2/getUserByIdAndOrgIdOrThrow", "shop | repository | org | throw", ""},
		{"2026-03-01T12:34:56.789Z latency=250ms", "2026-03-01T12:34:56.789Z | 2026-03-01 | 12:34:56 | \"2026-03-01 12:34\" | latency=250ms | latency", "2026-03-02T12:34:56.789Z | 12:34:56.788 | latency=25ms"},
	},
	"escapes of JSON": {
		{`{"out":"one\ntwo\r\n\tthree \"four\" a\/b"}`, `two | three | four | "one two three" | one\ntwo | a/b`, "ntwo | tthree"},
		{`{"to":"S\u00e3o \u041c\u043e\u0441\u043a\u0432\u0430 \ud83c\udf89 \u6771\u4eac"}`, `são | москва | 🎉 | 東京 | S\u00e3o`, "u00e3o"},
		{`{"args":"{\"text\":\"done\\nfailed in K\\u00f6ln\"}"}`, "failed | köln", ""},
		{`{'out': 'first\nsecond'}`, "second", "nsecond"},
		{`{"path":"C:\\temp\\new"} or D:\temp\report`, "temp | new | report", "emp | ew | eport"},
		{`log: started\nstopped with \theta in dir\notes.txt`, "stopped | theta | notes.txt", ""},
		{`C:\temp\new and \\host\Share\table`, "temp | new | table", "emp | ew | able"},
	},
	"terminal colours": {
		{"\x1b[1;31merror\x1b[0m: \x1b[01;31m\x1b[Kpass\x1b[m\x1b[Kword\x1b(B one\x1b[2Gtwo", `error | password | "error password" | two`, "31merror | 0m | b | onetwo"},
		{`{"log":"\u001b[32mpassed\u001b[0m"} \033[33mslow \x1b[38;5;9mbad`, "passed | slow | bad", "32mpassed"},
	},
	"percent-encoding": {
		{"https://wiki.test/%E6%9D%B1%E4%BA%AC/Q3%20budget%2Cfinal?to=ana%40mail.example", "東京 | budget | final | ana@mail.example | Q3%20budget", "20budget | e6"},
		{"see caf%C3%A9 and my%20notes", "café | notes", ""},
		{"n%60 is 100%bad at 5% if id='%42%'", "60 | bad | 100 | 42", ""},
	},
	"mentions and tags": {
		{"thanks @Ana-Maria's team, (#q3_plan) for PR#12", "@ana-maria | @AnaMaria | ana | #q3_plan | #12 | @ana* | \"@ana-maria\"", "@ana | @team | #q3 | #ana-maria | @bo*"},
		{"ana wrote to bo@mail.example on page#top", "@mail.example", "@ana | @bo | #top | \"@ana\""},
		{"#releases and #été", "#releases | #ete", "#release"},
	},
	"letter forms": {
		{"ذهبت إلى المدرسة وبالقطار للمعلم", "مدرسة | المدرسه | الي | قطار | معلم | \"المدرسه\"", "درس"},
		{"اشتريت كتاب", "الكتاب | کتاب", ""},
		{"خانه\u200cهای بزرگ کتابها می\u200cروم", "خانه | خانههای | كتاب | روم | میروم", ""},
		{"یک کتاب می روم", "کتاب\u200cها | يك | می\u200cروم", ""},
		{"फ़ोन हिन्दी हँसी डॉक्टर संबंध", "फोन | हिंदी | हंसी | डाक्टर | सम्बन्ध", "हसी"},
		{"Herr Müller aus Koeln, Søren", "mueller | muller | Köln | soeren", "kohl"},
	},
	"Korean particles": {
		{"보고서는 회사에 있고 책을 샀다 API가", "보고서를 | 회사에서 | 회사의 | 책이 | 책 | API를", "회의"},
		{"휴대폰 고장", "휴대폰이", "휴가"},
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
		"french":          {"l'hôtel où elles sont arrivées", "hotel | hôtels | arriver | arrivees | arrivée | d'hôtel | où | arrivé*", "le train"},
		"german":          {"die Häuser der Straße", "haus | hauser | strassen | häuse*", "die katze"},
		"spanish":         {"la habitación cantaba", "habitaciones | habitacion | cantar | habitac*", "la casa"},
		"russian":         {"красивые книги", "книга | красивый | красивы*", "и стол"},
		"polish":          {"wysłałem faktury klientom", "faktura | fakturę | klient | wyslalem", "fabryka"},
		"hindi":           {"लड़कियों ने किताबें पढ़ीं", "लड़की | किताब | किताबों", "का घर"},
		"romanian":        {"naționaliștii lucrați", "naţionalist | lucrat", ""},
		"english":         {"we added eggs", "add | adding | egg", "ad"},
		"english,russian": {"signed договоры", `sign | договор | "signing договора"`, "the train | и стол"},
		"english, german": {"die Rechnungen for the war", "rechnung | war | wars", "the train"},
		"turkish":         {"KİTAPLARI okudu", "kitap | kitapları", ""},
		"none":            {"the Running cafés", "running | cafes | the walk | runn*", "run | cafe"},
	} {
		check(t, language, Options{}, []sample{s})
	}
	if _, err := analysis.New("klingon"); err == nil || !strings.Contains(err.Error(), "english") {
		t.Errorf("an unknown language gave %v; want a list of the known ones", err)
	}
}

func TestGermanicCompounds(t *testing.T) {
	for language, samples := range map[string][]sample{
		"german": {
			{"die Nebenkostenabrechnungen", "Abrechnung | Rechnungen | Kosten", "rechen | Kostüm"},
			{"Reisekosten und Studiengebühren", "Reise | Gebühr | Gebuehren | Studie", ""},
			{"im Schauspiel ein Schwein", "Spiel", "Haus | Wein"},
			{"die Haustüren der Antwort im Tagebuch", "Tür | Haus | Buch", "Ort"},
			{"Frau Krüger in Muenchen", `Krueger | München | "frau krueger"`, ""},
		},
		"dutch":     {{"de zorgverzekeringen", "verzekering | zorg", "zaken"}},
		"danish":    {{"lejekontrakten", "kontrakt | leje", ""}},
		"norwegian": {{"reiseforsikringen", "forsikring", ""}},
		"swedish":   {{"hyreskontraktet", "kontrakten", ""}},
		"english":   {{"smartphone", "", "phone"}},
	} {
		check(t, language, Options{}, samples)
		check(t, language, Options{AllWords: true}, samples)
	}
	check(t, "german", Options{}, []sample{{"Reisekosten im Mai", "Mai -Kosten", `"Kosten"`}})
}

func TestStopWordsThatCarryMeaning(t *testing.T) {
	check(t, "", Options{AllWords: true}, []sample{
		{"the server is up", "the server | a server | The server | server up | is the server up | server AND", "server down | server not up | Server Off"},
		{"log out of the HR budget", "log out | budget of HR | What is the budget", "log in | budget a | IT budget | IT BUDGET | WHO budget | Will budget | budget from Will | Will's budget"},
		{"it budget", "IT budget", ""},
	})
	check(t, "", Options{}, []sample{
		{"Will is down", "Will contract | server down", "why did the old server go down yesterday | will it rain"},
	})
	check(t, "german", Options{AllWords: true}, []sample{{"Kaffee mit Milch", "der Kaffee", "Kaffee ohne Milch"}})
}
