// Command localkms serves the local-kms emulator of AWS KMS for tests. It exists because the
// emulator's own program listens on every address, and is a module of its own because the emulator
// needs the old AWS SDK.
//
//	localkms PORT DIR
package main

import (
	"log"
	"net"
	"net/http"
	"os"

	"github.com/nsmithuk/local-kms/src"
	"github.com/nsmithuk/local-kms/src/config"
	"github.com/nsmithuk/local-kms/src/data"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: localkms PORT DIR")
	}
	config.AWSAccountId, config.AWSRegion = "111122223333", "eu-west-2"
	database := data.NewDatabase(os.Args[2])
	log.Fatal(http.ListenAndServe(net.JoinHostPort("127.0.0.1", os.Args[1]), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		src.HandleRequest(w, r, database)
	})))
}
