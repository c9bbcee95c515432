# The user's shell if the model can write for it, else the best that there is.
case ${SHELL##*/} in
bash | zsh | sh) shell=$SHELL ;;
*) shell= ;;
esac
[ -x "$shell" ] || shell=$(command -v bash || command -v sh)
