package kmstest

import (
	"context"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/kms"
)

// AWSRegion is the emulator's.
const AWSRegion = "eu-west-2"

var awsServer server

func awsClient(address string) *kms.Client {
	return kms.New(kms.Options{
		Region: AWSRegion, BaseEndpoint: &address, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	})
}

func awsAddress(t testing.TB) string {
	t.Helper()
	return awsServer.start(t, func(port int, dir string) *exec.Cmd {
		return exec.Command(Tool(t, "localkms"), strconv.Itoa(port), filepath.Join(dir, "keys"))
	}, func(address string) bool {
		_, err := awsClient(address).ListKeys(context.Background(), &kms.ListKeysInput{})
		return err == nil
	})
}

// AWSClient returns a client of the emulator.
func AWSClient(t testing.TB) *kms.Client {
	t.Helper()
	return awsClient(awsAddress(t))
}

// AWS returns a new key in the emulator, whose ARN is its Name.
func AWS(t testing.TB) Key {
	t.Helper()
	client, ctx := AWSClient(t), context.Background()
	created, err := client.CreateKey(ctx, &kms.CreateKeyInput{})
	check(t, err)
	arn, g := created.KeyMetadata.Arn, &gate{}
	endpoint := g.proxy(t, awsAddress(t))
	return Key{
		URL: "awskms:///" + *arn + "?endpoint=" + endpoint, Name: *arn, Endpoint: endpoint,
		Interrupt: g.interrupt, Calls: g.calls.Load,
		Revoke: func() func() {
			_, err := client.DisableKey(ctx, &kms.DisableKeyInput{KeyId: arn})
			check(t, err)
			return func() {
				_, err := client.EnableKey(ctx, &kms.EnableKeyInput{KeyId: arn})
				check(t, err)
			}
		},
	}
}
