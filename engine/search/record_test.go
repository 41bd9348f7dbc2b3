package search_test

import (
	"fmt"
	"testing"

	"github.com/sealdex/sealdex/engine/search"
)

func TestTextsLeavesOutOnlyATextThatJoinsTheFields(t *testing.T) {
	fields := []search.Field{{Name: "a", Text: "one"}, {Name: "b"}, {Name: "c", Text: "two"}}
	for text, want := range map[string]string{
		"one\ntwo": "a=one b= c=two ", "one two": "=one two a=one b= c=two ", "one": "=one a=one b= c=two ",
		"one\ntwo!": "=one\ntwo! a=one b= c=two ", "": "= a=one b= c=two ",
	} {
		got := ""
		for name, text := range (search.Record{Text: text, Fields: fields}).Texts() {
			got += fmt.Sprintf("%s=%s ", name, text)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
