# shellcheck shell=bash
# Completes inflight's commands, flags, settings and their values. The program itself finds them.
complete -o default -o nospace -C 'inflight --complete' inflight
