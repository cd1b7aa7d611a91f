// Checks relic-ledger's proofs and checkpoints with Go's own transparency-log packages.
// It reads JSON cases from stdin, and prints one line for each: "ok", or why not.
package main

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type proofCase struct {
	VerifierKey string `json:"verifier_key"`
	Proof       string
	Checkpoint  string
	Earlier     string
	Event       string
	Seq         int64
	Hashes      []string
}

func openTree(text, verifierKey string) (tree tlog.Tree, err error) {
	verifier, err := note.NewVerifier(verifierKey)
	if err != nil {
		return tree, err
	}
	opened, err := note.Open([]byte(text), note.VerifierList(verifier))
	if err != nil {
		return tree, err
	}
	lines := strings.Split(opened.Text, "\n")
	if len(lines) != 4 || lines[0] != verifier.Name() {
		return tree, errors.New("not a checkpoint")
	}
	root, err := base64.StdEncoding.DecodeString(lines[2])
	if err != nil {
		return tree, err
	}
	copy(tree.Hash[:], root)
	tree.N, err = strconv.ParseInt(lines[1], 10, 64)
	return tree, err
}

func check(c proofCase) error {
	tree, err := openTree(c.Checkpoint, c.VerifierKey)
	if err != nil {
		return err
	}
	hashes := make([]tlog.Hash, len(c.Hashes))
	for at, text := range c.Hashes {
		if _, err := hex.Decode(hashes[at][:], []byte(text)); err != nil {
			return err
		}
	}
	if c.Proof == "inclusion" {
		leaf := tlog.RecordHash([]byte(c.Event))
		return tlog.CheckRecord(hashes, tree.N, tree.Hash, c.Seq-1, leaf)
	}
	earlier, err := openTree(c.Earlier, c.VerifierKey)
	if err != nil {
		return err
	}
	return tlog.CheckTree(hashes, tree.N, tree.Hash, earlier.N, earlier.Hash)
}

func main() {
	for cases := json.NewDecoder(os.Stdin); cases.More(); {
		var c proofCase
		if err := cases.Decode(&c); err != nil {
			log.Fatal(err)
		}
		if err := check(c); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println("ok")
		}
	}
}
