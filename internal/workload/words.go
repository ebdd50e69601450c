package workload

import "strings"

// syllableWords are English words of consonant, vowel and consonant. With a
// space before it each is one token in nearly any vocabulary, and four bytes.
const syllableWords = `
bad bag ban bar bat bed bid big bin bit bot bug bus but dad den did dig dim dog fan far fat fed fin fit for
fun fur gap gas get got gun kit lab lap led leg let lip lit log lot mad man map mat men met mid mod mom net
nor not pad pan par pat pen per pet pin pit pop pot pub put ran red rid rod rub run set sin sit son sub sum
sun tab tag tip top tub van vet zip`

// shortWords are four bytes with their space too, for servers that count bytes.
const shortWords = `
act add age ago aid air all and any app are arm art ask box boy buy can cap car cat cup cut day die dry due
egg end eye few fix fly had has her him his hit hop hot how its jam job joy key law lie low may mix new now
odd off oil old one our out own pay raw say sea see she six sky tax the tie too try two use via war was way
web who why win yes yet you`

// longWords add variety where they too are one token each.
const longWords = `
about above action active actual also always amount angle animal author back ball band bank being best better
birth black boat body bone book border bread break bright brown build card care case cast catch chair change
charge chart check class clean clear close cloud common cook cool copy core cover create cross cycle dark
design direct doctor door double drive drop during each early energy engine enter equal even fall family farm
fast father file fill film final find flight floor flow focus follow found frame free friend from game gate
give given glass grade grand great green ground hair half hand happy hard heat heavy height help here host
hour house human image join just keep kind known late layer lead learn left light like limit line link load
local lock long look main major make many mark mean media member memory metal model modern money month more
move much music must name next night normal north note open order other over pack part party pass past path
phone piece place plain plan point policy pool port post public pull push quick race read ready real reason
record review rich right river road round route rule safe same school score screen search season share sheet
shift ship shop simple single site size skin soft some sound source south stage stand star start state store
storm story stream street switch system table take talk term test text than that these they thing think this
total touch town track trade trust turn type under unit video view voice wait walk week weight well west what
while white wide wild will word work world write year`

// DefaultLexicon is for servers that give no token counts at all.
func DefaultLexicon() Lexicon {
	return Lexicon{Words: strings.Fields(syllableWords + shortWords), Guessed: true}
}
