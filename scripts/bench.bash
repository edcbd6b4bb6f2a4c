# shellcheck shell=bash
# Bash completion for bench. Every word comes from the program's own help.

# _bench_listed HEADINGS [COMMAND]: the names listed under those headings of a help text.
_bench_listed() {
    "$program" "${@:2}" --help 2>/dev/null | awk -v headings="^($1).*:$" '
        /^[^ ]/ { wanted = $0 ~ headings }
        wanted && /^  [^ ]/ { print $1 }'
}

# Adds those lines of the input that continue the current word, with an ending.
_bench_offer() {
    local word
    while IFS= read -r word; do
        [[ $word != "$current"* ]] || COMPREPLY+=("$word${1-}")
    done
}

_bench() {
    local program=${1/#\~\//$HOME/} current=${COMP_WORDS[COMP_CWORD]}
    local previous=${COMP_WORDS[COMP_CWORD - 1]} command=run
    COMPREPLY=()
    # What follows -- is the user's own command.
    [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " != *' -- '* ]] || return 0
    # Bash makes three words of --option=value.
    if [[ $current == = ]]; then
        current=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == -* ]] || command=${COMP_WORDS[1]}

    case $previous in
    --config)
        compopt -o filenames 2>/dev/null
        _bench_offer < <({
            _bench_listed 'Shipped configs' run
            compgen -f -- "$current" | grep -E '\.ya?ml$'
            compgen -d -- "$current"
        } | sort -u)
        ;;
    --set)
        compopt -o nospace 2>/dev/null
        _bench_offer '=' < <(_bench_listed 'Settings|Parameters' run)
        ;;
    --where)
        compopt -o nospace 2>/dev/null
        _bench_offer '=' < <(_bench_listed Parameters run)
        ;;
    --by)
        _bench_offer < <(_bench_listed Parameters run)
        ;;
    *)
        if ((COMP_CWORD == 1)) && [[ $current == -* ]]; then
            _bench_offer < <("$program" --help 2>/dev/null | grep -oE -- '--[a-z-]+' | sort -u)
        elif ((COMP_CWORD == 1)); then
            _bench_offer < <(_bench_listed Commands)
        elif [[ $current == -* ]]; then
            _bench_offer < <(_bench_listed Options "$command")
        fi
        ;;
    esac
}

# Where nothing is offered, Bash completes file names.
complete -o default -F _bench bench
