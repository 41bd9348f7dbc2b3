package main

import (
	"bufio"
	"cmp"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sealdex/sealdex/engine/search"
)

var luceneJars = flag.String("lucene", "/usr/share/java", "the `folder` of Lucene 8's jars, as Debian's liblucene8-java installs them")

//go:embed lucene/Peer.java
var luceneSource []byte

// lucene is a Java process that runs lucene/Peer.java, which describes what the two say to each other.
type lucene struct {
	process  *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Scanner
}

// luceneClassPath finds Java's compiler, which running a source file needs, and the jars.
func luceneClassPath() (string, error) {
	if _, err := exec.LookPath("javac"); err != nil {
		return "", skipped("it needs a Java development kit")
	}
	var jars []string
	for _, name := range []string{"core", "analyzers-common"} {
		found, _ := filepath.Glob(filepath.Join(*luceneJars, "lucene-"+name+"-8.*.jar"))
		if len(found) == 0 {
			return "", skipped("it needs Lucene 8; see -lucene")
		}
		jars = append(jars, found[0])
	}
	return strings.Join(jars, string(filepath.ListSeparator)), nil
}

// startLucene returns a peer that has read the texts, and not yet indexed them. The caller stops it.
func (b *bench) startLucene(classPath string, records []search.Record) (*lucene, error) {
	dir, err := b.folder()
	if err != nil {
		return nil, err
	}
	var lines strings.Builder
	oneLine := strings.NewReplacer("\n", " ", "\r", " ")
	for _, r := range records {
		lines.WriteString(oneLine.Replace(r.Text) + "\n")
	}
	source, texts := filepath.Join(dir, "Peer.java"), filepath.Join(dir, "texts")
	if err := errors.Join(os.WriteFile(source, luceneSource, 0o600), os.WriteFile(texts, []byte(lines.String()), 0o600)); err != nil {
		return nil, err
	}
	l := &lucene{process: exec.CommandContext(b.ctx, "java", "-Xms2g", "-Xmx2g", "-XX:+UseParallelGC", "-cp", classPath, source, texts, filepath.Join(dir, "index"))}
	l.process.Stderr = os.Stderr
	l.requests, err = l.process.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := l.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	l.replies = bufio.NewScanner(replies)
	return l, l.process.Start()
}

func (l *lucene) stop() error { return errors.Join(l.requests.Close(), l.process.Wait()) }

// reply reads a line: a time, and the numbers of some texts.
func (l *lucene) reply() (took time.Duration, texts []int, err error) {
	if !l.replies.Scan() {
		return 0, nil, fmt.Errorf("reading from Java: %w", cmp.Or(l.replies.Err(), io.ErrUnexpectedEOF))
	}
	var numbers []int
	for field := range strings.SplitSeq(l.replies.Text(), " ") {
		n, err := strconv.Atoi(field)
		if err != nil {
			return 0, nil, fmt.Errorf("reading from Java: %w", err)
		}
		numbers = append(numbers, n)
	}
	return time.Duration(numbers[0]), numbers[1:], nil
}

// index builds the index afresh, as one segment on disk, and opens it.
func (l *lucene) index() (time.Duration, error) {
	if _, err := fmt.Fprintln(l.requests, "index"); err != nil {
		return 0, err
	}
	took, _, err := l.reply()
	return took, err
}

// pass runs each query once.
func (l *lucene) pass(kind string, queries []string) (pass, error) {
	if _, err := fmt.Fprintf(l.requests, "%s\t%s\n", kind, strings.Join(queries, "\t")); err != nil {
		return nil, err
	}
	answers := make(pass, len(queries))
	for i := range answers {
		took, texts, err := l.reply()
		if err != nil {
			return nil, err
		}
		answers[i] = answer{took, texts}
	}
	return answers, nil
}
