package workload

import "strings"

// syllableWords are English words of consonant, vowel and consonant. With a
// space before it each is one token in nearly any vocabulary, and four bytes.
const syllableWords = `
bad bag ban bar bat bed bet bid big bin bit bot bug bus but dad den did dig dim dip dog dot
fan far fat fed fig fin fit fog for fun fur gap gas get got gun gut kid kin kit lab lap led leg let
lip lit log lot mad man map mat men met mid mob mod mom net nod nor not nut pad pan par pat pen per
pet pin pit pop pot pub put ram ran rap rat red rib rid rim rob rod rot rub run sad sat set sin sit
son sub sum sun tab tag tan tap ten tin tip ton top tub van vet zip`

// shortWords are four bytes with their space too, for servers that count bytes.
const shortWords = `
act add age ago aid aim air all and any app are arm art ask bee box boy buy can cap car cat cow cup
cut day die dry due ear eat egg end era eye few fix fly had has hat her him his hit hop hot how ice
ill ink its jam jar jet job joy key law lay lie low may mix new now odd off oil old one our out own
pay raw row say sea see she six sky tax the tie too try two use via war was way web who why win yes
yet you`

const longWords = `
able about above account action active actual address after again agent allow also always amount
angle animal answer apply area around article author average back balance ball band bank base basic
before begin being best better between bird birth black block blood blue board boat body bone book
border born both bottom bound brain bread break bridge bright bring brown build built burn call camp
card care case cast catch cause cell center chain chair change channel charge chart check child
choice circle city claim class clean clear clock close cloud code cold color column come common
company complex concept connect control cook cool copy core cost count country course court cover
create cross culture current cycle dark data date deep default degree depth design development
direct distance doctor door double down draft draw dream dress drive drop during each early earth
east easy edge effect element energy engine enter equal even event every example face fact fall
family farm fast father feature feed feel field figure file fill film final find fire first fish flat
flight floor flow flower focus follow food foot force forest form forward found frame free friend
from front fruit full future game gate general give given glass global goal gold good grade grand
great green ground group growth guard guide hair half hand happy hard have head health heart heat
heavy height help here high history hold home horse host hour house human image important index
inside iron issue item join just keep kind king known label land language large last late layer lead
leaf learn left length letter level library life light like limit line link liquid list little live
load local lock long look loop love machine made mail main major make many mark market mass master
match material mean measure media member memory message metal method middle might mind mission model
modern money month moon more most mother motion mount mouse move much music must name native natural
near need network never news next night normal north note number object office only open order other
over pack page paper parent park part party pass past path pattern peace people period person phone
piece place plain plan plane plant plate play point policy pool port position post power present
press price print private problem process product program project proof public pull push quality
question quick race radio rain range rate read ready real reason record region report research rest
result review rich right ring river road rock role room root round route rule safe same sample save
scale scene school science score screen search season second section sense series service shape
share sheet shell shift ship shop short show side sign simple single site size skin sleep slow small
social soft some sound source south space special speed spring square stack stage stand star start
state station step still stock stone stop store storm story stream street string strong study style
subject success summary support surface switch system table take talk target task team tell term
test text than that their them then there these they thing think this three through time title
together tool total touch town track trade train travel tree true trust turn type under unit until
upper used value very video view voice wait walk wall want watch water wave weather week weight well
west what wheel when where which while white wide wild will wind window wing wire with without wood
word work world write year yellow young zero zone`

// candidates returns every word that Calibrate may choose, in tiers from the safest down.
func candidates() [][]string {
	return [][]string{strings.Fields(syllableWords), strings.Fields(shortWords), strings.Fields(longWords)}
}

// DefaultLexicon is for servers that give no token counts at all.
func DefaultLexicon() Lexicon {
	return Lexicon{Words: strings.Fields(syllableWords + shortWords), Guessed: true}
}
