package importer

import (
	"bytes"
	"regexp"
	"strings"
	"time"
)

// A message begins in one of two ways, with its date in the phone's own order and spelling:
//
//	13/05/2020, 09:14 - Ada: the key is under the pot       Android
//	[13/05/2020, 09:14:22] Ada: the key is under the pot    iOS
//
// A notice from the app has no author, and any other line continues the message above.
var whatsAppStart = regexp.MustCompile(`^[\x{200E} ]*(?:\[(` + whatsAppTime + `)\]|(` + whatsAppTime + `)\pZ-)\pZ(?:([^:]{1,100}):(?: |$))?\x{200E}?`)

const whatsAppTime = `(?:\d\d?[./-]\d\d?[./-]\d\d(?:\d\d)?,?|\d{4}[./-]\d\d?[./-]\d\d?,)\pZ+\d\d?:\d\d(?::\d\d)?(?:\pZ?[AaPp]\.?\pZ?[Mm]\.?)?`

// whatsAppAuthor is the field, and the tag, that holds who wrote a message.
const whatsAppAuthor = "author"

// whatsApp reads the text file of an exported chat.
type whatsApp struct {
	lines *lineReader
	ahead []byte // the first line of the next message
	err   error  // what came in its place

	lastTime string
	ties     time.Duration
}

func (w *whatsApp) next() (row, error) {
	if w.ahead == nil && w.err == nil {
		w.ahead, w.err = w.lines.nextFilled()
	}
	if w.err != nil {
		return row{}, w.err
	}
	r, message := row{place: place{line: w.lines.number}}, bytes.Clone(w.ahead)
	for len(message) <= plainLimit {
		w.ahead, w.err = w.lines.next()
		w.ahead = bytes.TrimPrefix(w.ahead, byteOrderMark)
		if w.err != nil || whatsAppStart.Match(w.ahead) {
			break
		}
		message = append(append(message, '\n'), w.ahead...)
	}
	if len(message) > plainLimit {
		return row{}, tooLong(r.line, plainLimit)
	}
	if err := checkPlain(r.line, message); err != nil {
		return row{}, err
	}
	firstLine, _, _ := strings.Cut(string(message), "\n")
	start := whatsAppStart.FindStringSubmatch(firstLine)
	if start == nil {
		return row{}, badRow(r.line, `this is not a WhatsApp message, which begins like "13/05/2020, 09:14 - "; remove it, or check --format`)
	}
	// Times are to the minute or the second, so only the order of the file tells which came first.
	at := start[1] + start[2]
	w.ties++
	if at != w.lastTime {
		w.lastTime, w.ties = at, 0
	}
	r.size, r.later = len(message), w.ties
	r.fields = []field{
		{"time", value{cell, at}}, {whatsAppAuthor, value{cell, start[3]}},
		{"text", value{cell, strings.TrimRight(string(message[len(start[0]):]), " \t\n")}},
	}
	return r, nil
}
