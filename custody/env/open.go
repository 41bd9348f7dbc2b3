package env

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Open returns the KEK in the variable of "env:NAME" or the file of "file:PATH". The secret is
// read at first use and then kept, so later changes to the variable or file have no effect.
func Open(_ context.Context, url string) (custody.KeyWrapper, error) {
	scheme, name, _ := strings.Cut(url, ":")
	name = strings.TrimPrefix(name, "//")
	switch {
	case scheme == "env" && variableName.MatchString(name):
		return &KEK{load: func() ([]byte, error) { return readVariable(name) }}, nil
	case scheme == "file" && name != "":
		return &KEK{load: func() ([]byte, error) { return readFile(name) }}, nil
	}
	return nil, base.Errorf(base.ErrInvalid, "write env:NAME or file:PATH, with the name of a variable or file and not the secret itself")
}

func readVariable(name string) ([]byte, error) {
	source := "the variable " + printable(name)
	text := os.Getenv(name)
	if text == "" {
		return nil, base.Errorf(custody.ErrWrongKey, "%s is not set; set it to the KEK", source)
	}
	return decode(source, text)
}

// maxFile stops a path such as /dev/zero from being read for ever.
const maxFile = 4096

func readFile(path string) ([]byte, error) {
	source := "the file " + printable(path)
	f, err := os.Open(path)
	if err != nil {
		return nil, fileError(source, err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxFile))
	defer clear(text)
	if err != nil {
		return nil, fileError(source, err)
	}
	return decode(source, string(text))
}

func fileError(source string, err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return base.Errorf(custody.ErrWrongKey, "%s does not exist; put the KEK there", source)
	case errors.Is(err, fs.ErrPermission):
		return base.Errorf(custody.ErrDenied, "%s may not be read; check its owner and mode", source)
	}
	return base.Errorf(base.ErrInvalid, "%s cannot be read (%w); name the file that holds the KEK", source, err)
}

// pastedSecret matches a name that holds what could be 32 bytes of hex or base64.
var pastedSecret = regexp.MustCompile(`[0-9A-Fa-f]{64}|[A-Za-z0-9+/_-]{43}=|^[A-Za-z0-9+/_-]{43}$`)

// printable withholds a name that may be a secret pasted where its name belongs.
func printable(name string) string {
	if pastedSecret.MatchString(name) {
		return "(its name is withheld, as it looks like a key)"
	}
	return name
}
